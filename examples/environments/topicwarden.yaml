# yaml-language-server: $schema=../../config/schema.json
#
# Three environments on one cluster. An application has the same topic names in each, and only its port differs.
version: 1

clusters:
  shared:
    bootstrap: ${KAFKA:-localhost:9092}
    patterns:
      topic: "{environment}.{topic}"

namespaces:
  "{environment}":
    environment: [dev, test]
    policies: [house-style, sizing, short-lived]
    quotas: { topics: 100, partitions: 400 }
  staging:
    environment: staging
    policies: [house-style, sizing, lasting]
    aliases:
      topics:
        reference.countries: { name: countries, read_only: true }
  # What was on the cluster before: everything that no environment owns.
  legacy:
    patterns: { topic: "{topic}" }
    scope: rest

# Each listener also takes the 99 ports after its own, one for each broker.
listeners:
  - { address: "127.0.0.1:9192", namespace: dev }
  - { address: "127.0.0.1:9292", namespace: test }
  - { address: "127.0.0.1:9392", namespace: staging }
  - { address: "127.0.0.1:9492", namespace: legacy }

plans:
  scratch:
    config: { retention.ms: 1d }
  standard:
    config: { retention.ms: 7d }
  table:
    config: { cleanup.policy: compact }

policies:
  house-style:
    frameworks: [streams, connect]
    naming:
      template: "{domain}.{subject}"
      style: lowercase
      max_length: 80
  # This one holds for the frameworks' topics too.
  sizing:
    partitions: { max: 12 }
  short-lived:
    frameworks: [streams, connect]
    plans:
      assign: { "*.state": table }
      default: scratch
  lasting:
    frameworks: [streams, connect]
    auto_create: deny
    delete: deny
    plans:
      assign: { "*.state": table }
      default: standard

admin:
  address: 127.0.0.1:9190
