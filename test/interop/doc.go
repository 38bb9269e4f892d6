// Package interop holds real Kafka clients and real brokers to what the gateway promises. Its tests carry the build tag
// interop; `make interop` runs them, and docs/testing.md describes them.
package interop
