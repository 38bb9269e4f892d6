# The base config, which the platform team owns. The keys, the users file and KAFKA_PASSWORD are deployed beside it.
clusters:
  main:
    bootstrap: kafka:9093
    patterns: { topic: "{tenant}.{environment}.{topic}" }
    tls: {}
    sasl: { mechanism: SCRAM-SHA-512, username: gateway, password: "${KAFKA_PASSWORD}" }

teams:
  files: ["teams/*.yaml"]

namespaces:
  "{tenant}-{environment}":
    tenant: [analytics, payments, shop]
    environment: [dev, prod]
    principals: ["{tenant}-{environment}-*"]
    policies: [house-style]
    quotas: { topics: 50 }
    access:
      grants: [{ principals: ["{tenant}-{environment}-ci"], role: admin }]
  shop-prod:
    quotas: { topics: 200 }

plans:
  week: { config: { retention.ms: 7d } }
  table: { config: { cleanup.policy: compact } }

policies:
  house-style:
    naming: { style: dot.case }
    partitions: { max: 24 }
    plans: { default: week }
    topology: { files: ["topologies/{tenant}.yaml"] }

listeners:
  - address: 0.0.0.0:9443
    tls: { cert: server.pem, key: server.key }
    sasl: { mode: terminate, users: users.yaml }
