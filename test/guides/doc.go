// Package guides follows each page of docs/guides as a reader would. Its tests need the build tag interop.
//
// Every fenced block of a guide is a step, and only its ports are replaced:
//
//   - A block with title="PATH" is saved as that file.
//   - A diff block edits its file. "@@" stands between hunks, and each hunk must fit in exactly one place.
//   - An sh block is commands, which must succeed. One that ends in "&" starts a gateway, and "kill %N" stops it.
//   - A console block is commands after "$ ", each with its whole output, in which "..." stands for any text.
//     With exit=N the last command must exit with N. With wait it is repeated until its output is right.
//
// A guide that links to "shared gateway" starts from the result of that guide.
package guides
