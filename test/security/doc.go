// Package security tests TLS, logins and the choice of namespace from outside the gateway: in process against kfake
// and scripted brokers, and, under the build tag interop, against real Kafka with real clients.
package security
