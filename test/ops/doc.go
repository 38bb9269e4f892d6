// Package ops tests what operators look at, with their real tools: the console in Chromium, and the dashboard and
// alerts on Prometheus. `make ops` runs it. With SCREENSHOTS set to a folder, it leaves pictures of the console there;
// the manual's is demo-topic-1280.png.
package ops
