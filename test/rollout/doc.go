// Package rollout tests audit, apply and the gateway's look-ups against real Kafka, and translated subscriptions
// against the broker's own regex engine. Its tests carry the interop build tag.
package rollout
