// Package compatibility holds the working tree to what earlier releases offered: the exported Go API, settings,
// commands, flags, environment variables, metrics and routes. The files in testdata list those, one to a line.
// An addition passes. A line that has gone or changed fails.
//
// At a release, add what is new to the listings:
//
//	go test ./test/compatibility -record=$PWD
package compatibility
