// Package layout holds the source tree to the structure that docs/architecture.md describes.
package layout
