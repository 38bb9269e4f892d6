# Two teams behind one TLS port, which a Gateway passes through. Each logs in with a password and gets its own namespace.
#
# It expects the Gateway API, the Prometheus Operator, DNS for kafka.example.com and *.kafka.example.com, and these Secrets:
#   gateway-tls    tls.crt and tls.key, for both of those names
#   gateway-users  users.yaml, from `topicwarden user add`
#   gateway-kafka  ca.crt of the brokers, and the gateway's password
#   gateway-admin  token, for the console, and audit-url, where the audit trail goes
image:
  repository: registry.example.com/topicwarden

config:
  clusters:
    main:
      bootstrap: kafka-bootstrap.kafka.svc:9093
      patterns: { topic: "{tenant}.{topic}" }
      tls: { ca: /etc/topicwarden-secrets/gateway-kafka/ca.crt }
      sasl: { mechanism: SCRAM-SHA-512, username: gateway, password_file: /etc/topicwarden-secrets/gateway-kafka/password }
  namespaces:
    "{tenant}":
      tenant: [shop, billing]
      principals: ["{tenant}-*"]
      policies: [house-style]
      quotas: { topics: 200, connections: 2000, produce_rate: 50MB/s }
  listeners:
    - address: 0.0.0.0:9443
      advertised_host: kafka.example.com
      advertised_port: 443
      broker_hosts: "broker-{id}.kafka.example.com"
      tls: { cert: /etc/topicwarden-secrets/gateway-tls/tls.crt, key: /etc/topicwarden-secrets/gateway-tls/tls.key }
      sasl: { mode: terminate, users: /etc/topicwarden-secrets/gateway-users/users.yaml }
  plans: plans/house.yaml
  policies:
    house-style:
      naming: { pattern: '[a-z][a-z0-9.-]*' }
      partitions: { max: 48 }
      replication_factor: { min: 3 }
      configs:
        retention.ms: { max: 30d }
      plans: { default: standard }
      rules:
        - on: topic
          require: "int(topic.configs['min.insync.replicas']) < topic.replication_factor"
          message: a topic must stay writable with one broker down
  admin: { token_file: /etc/topicwarden-secrets/gateway-admin/token }
  audit:
    webhooks: [{ url_file: /etc/topicwarden-secrets/gateway-admin/audit-url }]
  log: { format: json }

files:
  plans/house.yaml: |
    plans:
      standard: { config: { min.insync.replicas: "2" } }

secrets: [gateway-tls, gateway-users, gateway-kafka, gateway-admin]

resources:
  requests: { cpu: "1", memory: 768Mi }
  limits: { memory: 768Mi }
autoscaling: { enabled: true, minReplicas: 3, maxReplicas: 9 }
labels: { team: platform }

affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: topology.kubernetes.io/zone
          labelSelector: { matchLabels: { app.kubernetes.io/name: topicwarden } }

tlsRoute:
  enabled: true
  parentRefs: [{ name: edge, namespace: gateways, sectionName: passthrough }]

serviceMonitor:
  enabled: true
  labels: { release: prometheus }

networkPolicy:
  enabled: true
  clients: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: gateways } } }]
  admin: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } } }]
  egress:
    - to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: kafka } } }]
      ports: [{ port: 9093 }]
    - ports: [{ port: 53, protocol: UDP }, { port: 53 }]
    - ports: [{ port: 443 }] # the audit webhook
