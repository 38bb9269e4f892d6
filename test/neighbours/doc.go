// Package neighbours tests that one namespace cannot use up what it shares with the others. Its tests count requests,
// bytes and connections, and time nothing.
package neighbours
