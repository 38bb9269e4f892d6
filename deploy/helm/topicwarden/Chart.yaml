apiVersion: v2
name: topicwarden
description: A Kafka gateway that isolates tenants and enforces topic rules
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
