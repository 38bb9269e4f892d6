# Every setting once. The tests supply the keys, users and variables.
version: 1
clusters:
  east:
    bootstrap: "east-1:9092, east-2:9092"
    store: { prefix: _gateway }
    schema_registry: { url: "https://registry.example.org", username: gateway, password_file: password.txt, tls: {} }
    patterns:
      topic: "{tenant}.{instance}.{environment}.{topic}"
      group: "{group}-{tenant}-{instance}-{environment}"
      transactional_id: "tx.{tenant}.{environment}.{transactional.id}"
      mode: rewrite
    tls: { ca: ca.pem, cert: server.pem, key: server.key }
    sasl: { mechanism: SCRAM-SHA-512, username: warden, password: "${EAST_PASSWORD}" }
  west:
    bootstrap: [west-1:9092, "[::1]:9092"]
    patterns: { topic: "{tenant}_{topic}", mode: require }
  yonder:
    client_properties: client.properties
    tls: { keystore: server.p12, keystore_password: from a file, truststore: trust.p12, truststore_password: from a file }
    sasl: { mechanism: AWS_MSK_IAM, aws: { region: eu-north-1, role_arn: "arn:aws:iam::123456789012:role/warden" } }
  zenith:
    bootstrap: zenith-1:9093
    sasl:
      mechanism: OAUTHBEARER
      oauth:
        token_url: https://id.example.org/token
        ca: ca.pem
        client_id: warden
        client_secret_file: password.txt
        scope: kafka
        extensions: { logicalCluster: lkc-1, identityPoolId: pool-1 }
namespaces:
  mill:
    cluster: east
    tenant: mill
    instance: eu
    environment: live
    policies: [names, sizes, writes]
    frameworks: [streams]
    exempt: ["tmp-*"]
    principals: ["CN=mill"]
    access:
      mode: audit
      topology: true
      grants:
        - { principals: ["CN=mill"], role: producer, topics: ["grain.*"], transactional_ids: [loader] }
        - { memberships: [millers], operations: [describe, delete], groups: ["*"], subjects: ["common/*"] }
    upstream:
      sasl: { mechanism: PLAIN, username: mill, password_file: password.txt }
    aliases:
      topics:
        grain.old: { name: OLD_GRAIN, read_only: true }
      groups:
        readers: { name: old-readers }
      transactional_ids:
        loader: { name: old-loader }
    quotas: { topics: 30, partitions: 300, connections: 40, connections_per_principal: 10, produce_rate: 2MB/s, fetch_rate: 1MiB/s, shared: true }
    shares:
      grain.sacks: { with: ["forge-*", "kiln-*"], access: write }
    blocked: { principals: ["CN=thief"], client_ids: ["load-test-*"] }
    fence: none
  "{tenant}-{environment}":
    cluster: east
    tenant: [forge, kiln]
    instance: eu
    environment: [qa, live]
    principals: ["{tenant}-{environment}-*"]
    borrows:
      sacks: { from: mill, topic: grain.sacks }
  remainder:
    cluster: east
    patterns: { topic: "{topic}" }
    scope: rest
  quarry:
    cluster: west
    tenant: quarry
    upstream:
      tls: {}
listeners:
  - address: 7000
    protocol: kafka
    namespace: mill
  - address: 127.0.0.1:7100
    namespace: quarry
    advertised_host: quarry.example.org
    advertised_port: 8100
    broker_ports: { auto: 7130-7133, 501-503: 7110, 7: 7120 }
  - address: 0.0.0.0:7443
    cluster: east
    advertised_host: east.example.org
    broker_hosts: B{id}.east.example.org
    tls: { cert: server.pem, key: server.key, client_ca: ca.pem }
    sasl: { mode: relay }
    proxy_protocol: { trusted: [198.51.100.9/24, 203.0.113.4] }
  - address: 127.0.0.1:7500
    namespace: mill
    sasl:
      mode: terminate
      principal_claim: azp
      memberships_claim: groups
      users: users.yaml
      session_lifetime: 90m
      oauth: { jwks_file: jwks.json, issuer: "https://id.example.org", audience: kafka, audience_claim: client_id }
plans:
  brief: { alias: brief, config: { retention.ms: 1000 } }
  wide: { config: { num.partitions: 8 } }
policies:
  names:
    mode: enforce
    topics: ["*"]
    except: ["free-*"]
    frameworks: [spring]
    baseline: baseline.yaml
    naming:
      pattern: '[a-z._]+'
      template: "{area}.{thing}"
      segments: { area: { one_of: [grain, flour] }, thing: { pattern: "[a-z_]+" } }
      style: lowercase
      example: grain.oats
      min_length: 3
      max_length: 20
      mixed_separators: deny
      existing_topics: deny
    groups: { prefix: "{environment}-" }
    transactional_ids: { suffix: -tx }
    clients: { id: { prefix: "{environment}-" }, min_versions: { apache-kafka-java: 3.10 } }
    consume: { isolation: read_committed }
    auto_create: deny
    delete: deny
  sizes:
    partitions: { min: 1, max: 8 }
    replication_factor: { one_of: [1, 3] }
    configs:
      retention.ms: { max: 2d }
      cleanup.policy: { one_of: [delete] }
    plans:
      assign: { "*.wide": wide }
      default: brief
      on_conflict: reject
      describe: as_default
    topology: { files: [topology.yaml], declared_only: false, separator: ".", name_format: "{{context}}.{{topic}}" }
    rules:
      - { on: topic, name: odd, require: "topic.partitions != 7", message: seven is unlucky }
  writes:
    subjects: { compatibility: [backward, full] }
    topics: [grain.sacks]
    produce:
      acks: all
      idempotent: true
      compression: [zstd]
      headers: [origin]
      key: required
      partitioner: murmur2
      allow_growth: true
      schema: { key: optional, value: required }
teams: { files: ["teams/*.yaml"], may_set: [quotas.topics] }
reload: on_signal
metadata_rejection: policy_violation
admin: { address: "127.0.0.1:6999", token: "${ADMIN_TOKEN:-open sesame}", pprof: true, activity: true, metrics: compact }
audit:
  file: audit.jsonl
  webhooks:
    - { url: "https://chat.example.org/hook", format: slack, namespaces: [kiln-qa] }
limits: { max_request: 2MiB, max_reply: 3MB, buffer_memory: 16Mi, connections: 50, idle_timeout: 1d, drain_timeout: 1500ms }
log: { level: warn, format: json }
