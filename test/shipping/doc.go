// Package shipping tests what users install: the image's binary, the archive, a clone, and the files in deploy/.
// Its tests carry the build tag ops; `make shipping` runs them.
package shipping
