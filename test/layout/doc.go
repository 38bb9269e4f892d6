// Package layout holds the source tree to the structure that docs/architecture.md describes, and the manual to its links and length.
package layout
