// Package embedding tests the public Go API from a module of its own, as an embedder uses it.
package embedding
