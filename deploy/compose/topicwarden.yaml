version: 1

clusters:
  local:
    bootstrap: kafka:9092
    patterns:
      topic: "{environment}.{topic}"

namespaces:
  "{environment}":
    environment: [dev, test]
    policies: [house-style]

# Open inside the container only: compose.yaml publishes these ports on loopback.
listeners:
  - { address: "0.0.0.0:9192", namespace: dev, advertised_host: localhost, broker_ports: { 1: 9193 } }
  - { address: "0.0.0.0:9292", namespace: test, advertised_host: localhost, broker_ports: { 1: 9293 } }

plans:
  standard:
    config: { retention.ms: 1d }

policies:
  house-style:
    frameworks: [streams, connect]
    naming: { pattern: '\w+\.\w+' }
    partitions: { max: 6 }
    plans: { default: standard }

admin:
  address: 0.0.0.0:9190
  token: ${ADMIN_TOKEN}
