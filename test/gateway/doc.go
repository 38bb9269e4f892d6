// Package gateway tests the gateway from outside, on the wire: over kfake and scripted brokers, and under the
// interop tag over real Kafka.
package gateway
