clusters:
  main: { bootstrap: "127.0.0.1:9092", patterns: { topic: "{tenant}-{topic}" }, store: {} }
listeners:
  - { address: "127.0.0.1:9192", sasl: { mode: terminate, users: users.yaml } }
namespaces:
  shop:
    tenant: shop
    principals: [ci, mailer, orders, ada, runaway]
    policies: [house, writes, trial]
    blocked: { principals: [runaway], client_ids: [load] }
    access:
      grants:
        - { principals: [ci, runaway, stranger], role: admin }
        - { principals: [mailer], role: consumer, topics: ["shop.*"], groups: [mailer] }
        - { principals: [orders], role: producer, topics: [shop.orders], transactional_ids: ["orders-*"] }
        - { memberships: [developers], role: viewer }
    shares:
      shop.orders: { with: [stats], access: write }
      shop.prices: { with: [stats] }
  stats:
    tenant: stats
    principals: [stats]
    access: { mode: audit }
    aliases: { topics: { old: { name: moving-old, read_only: true }, new: { name: moving-new } } }
    borrows:
      orders: { from: shop, topic: shop.orders }
      prices: { from: shop, topic: shop.prices }
      secrets: { from: shop, topic: shop.secrets }
  moving: { tenant: moving, principals: [moving], fence: writes }
  gone: { tenant: gone, principals: [gone], fence: all }
plans:
  silver: { config: { retention.ms: 6000 } }
policies:
  house:
    naming: { pattern: '\w+\.\w+' }
    transactional_ids: { prefix: orders- }
    clients: { id: { style: kebab-case }, min_versions: { apache-kafka-java: "3.0" } }
    partitions: { max: 12 }
    configs: { segment.bytes: { max: 1000000 } }
    plans: { default: silver, on_conflict: reject }
    rules:
      - { on: delete, name: small, require: "topic.partitions < 3" }
  writes:
    topics: [shop.orders]
    consume: { isolation: read_committed }
    produce: { acks: all, idempotent: true, compression: [zstd], key: required, headers: [origin], partitioner: murmur2 }
  trial:
    mode: audit
    groups: { style: lowercase }
