# yaml-language-server: $schema=../../config/schema.json
#
# Several tenants on two clusters, with one TLS port for each cluster. The login picks the namespace: the user
# acme-dev-billing lands in acme-dev. It needs:
#
#   server.pem, server.key   a certificate for both advertised hosts and the names below them
#   users.yaml               from `topicwarden user add`
#   NON_PROD_PASSWORD and PROD_PASSWORD in the environment
version: 1

x-cluster: &cluster
  patterns:
    topic: "{tenant}.{environment}.{topic}"
  tls: {}

x-listener: &listener
  tls: { cert: server.pem, key: server.key }
  sasl: { mode: terminate, users: users.yaml, session_lifetime: 1h }

clusters:
  non-prod:
    <<: *cluster
    bootstrap: [kafka-1.non-prod.example.com:9093, kafka-2.non-prod.example.com:9093]
    sasl: { mechanism: SCRAM-SHA-512, username: topicwarden, password: "${NON_PROD_PASSWORD}" }
  prod:
    <<: *cluster
    bootstrap: [kafka-1.prod.example.com:9093, kafka-2.prod.example.com:9093]
    sasl: { mechanism: SCRAM-SHA-512, username: topicwarden, password: "${PROD_PASSWORD}" }

namespaces:
  "{tenant}-{environment}":
    cluster: non-prod
    tenant: [acme, globex, initech]
    environment: [dev, test]
    principals: ["{tenant}-{environment}-*"]
    policies: [house-style, sizing]
    quotas: { topics: 100, partitions: 500, produce_rate: 5MB/s, fetch_rate: 15MB/s }
  "{tenant}-prod":
    cluster: prod
    tenant: [globex, initech]
    environment: prod
    principals: ["{tenant}-prod-*"]
    policies: [house-style, sizing, permanent, durable]
  # Here a reviewed change to topologies/ is the only way to a new topic.
  acme-prod:
    cluster: prod
    tenant: acme
    environment: prod
    principals: ["acme-prod-*"]
    policies: [house-style, sizing, permanent, durable, acme-topology]

listeners:
  - <<: *listener
    address: 0.0.0.0:9443
    cluster: non-prod
    advertised_host: non-prod.kafka.example.com
    broker_hosts: "broker-{id}.non-prod.kafka.example.com"
  - <<: *listener
    address: 0.0.0.0:9444
    cluster: prod
    advertised_host: prod.kafka.example.com
    broker_hosts: "broker-{id}.prod.kafka.example.com"

plans: plans.yaml

policies:
  house-style:
    frameworks: [streams]          # Streams names its own topics. The other policies still hold for them
    naming: { style: dot.case, max_length: 100 }
    groups: { pattern: "[a-z0-9.-]+" }
  sizing:
    partitions: { max: 24 }
  permanent:
    frameworks: [streams]          # it truncates its repartition topics
    delete: deny
  durable:
    auto_create: deny
    replication_factor: { min: 3 }
    produce: { acks: all }
  acme-topology:
    topology: { files: [topologies], declared_only: true }

admin:
  address: 127.0.0.1:9190
audit:
  file: audit.jsonl
