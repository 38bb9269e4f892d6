# The demo's config. The gateway reloads it when you save it.
version: 1

clusters:
  embedded:
    bootstrap: BROKERS
    schema_registry: { url: "REGISTRY_URL" }
    patterns:
      topic: "{tenant}-{environment}-{topic}"

namespaces:
  acme-dev:
    tenant: acme
    environment: dev
    policies: [house-style, sizing]
    quotas: { topics: 20, partitions: 100, connections: 200, produce_rate: 100kB/s }
    access:
      grants:
        - { principals: [ANONYMOUS], role: admin } # so that your own client needs no login
        - { principals: [reader], role: consumer, topics: ["shop.*"], groups: ["*"] }
  globex-dev:
    tenant: globex
    environment: dev
    policies: [house-style, sizing]
    quotas: { topics: 10, partitions: 24, connections: 200, fetch_rate: 100kB/s }

listeners:
  - { address: "127.0.0.1:ACME_PORT", namespace: acme-dev, broker_ports: { 0-2: ACME_BROKER_PORT } }
  - { address: "127.0.0.1:GLOBEX_PORT", namespace: globex-dev, broker_ports: { 0-2: GLOBEX_BROKER_PORT } }
  - address: 127.0.0.1:LOGIN_PORT
    namespace: acme-dev
    broker_ports: { 0-2: LOGIN_BROKER_PORT }
    sasl: { mode: terminate, users: users.yaml }
  - { address: "ACME_SCHEMAS", namespace: acme-dev, protocol: schema-registry }
  - { address: "GLOBEX_SCHEMAS", namespace: globex-dev, protocol: schema-registry }

plans:
  gold:
    config: { retention.ms: "2592000000", retention.bytes: "2000000" }
  silver:
    config: { retention.ms: "86400000", retention.bytes: "1000000" }

policies:
  house-style:
    naming: { pattern: '\w+\.\w+' }
    groups: { pattern: "[a-z0-9._-]+" }
    plans:
      assign: { "*.audit": gold, "*.payments": gold }
      default: silver
  sizing:
    mode: audit
    partitions: { max: 8 }

admin: { address: "127.0.0.1:ADMIN_PORT", activity: true }
audit: { file: audit.jsonl }
limits: { drain_timeout: 200ms }
