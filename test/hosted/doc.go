// Package hosted runs the configs of docs/reference/hosted.md against a stand-in for each service. No test reaches a real one.
package hosted
