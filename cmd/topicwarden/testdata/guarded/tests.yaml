version: 1
namespace: shop
tests:
  # Creations, changes and deletions
  - name: a topic that follows the rules
    operation: create
    topic: shop.carts
    partitions: 6
    replication_factor: 3
    configs:
      segment.bytes: 500000
    expect: allowed
  - { operation: create, topic: shop.carts, partitions: 13, expect: refused, rule: partitions }
  - { operation: auto_create, topic: carts, expect: refused, rule: naming.pattern }
  - { operation: create, topic: "a b", expect: refused, rule: namespace.name }
  - { operation: alter, topic: shop.carts, partitions: 12, expect: allowed }
  - { operation: alter, topic: shop.carts, partitions: 13, expect: refused, rule: partitions }
  - { operation: alter, topic: shop.orders, partitions: 2, expect: refused, rule: produce.allow_growth }
  - { operation: alter_configs, topic: shop.carts, configs: { retention.ms: 6000 }, expect: allowed }
  - { operation: alter_configs, topic: shop.carts, configs: { retention.ms: 7000 }, expect: refused }
  - { operation: delete, topic: shop.carts, partitions: 2, expect: allowed }
  - { operation: delete, topic: shop.carts, partitions: 3, expect: refused, rule: rules.small }
  # Ids
  - { operation: read, group: Mailer, expect: audited, rule: groups.style }
  - { operation: write, transactional_id: other, expect: refused, rule: transactional_ids.prefix }
  # Writes
  - { operation: write, topic: shop.orders, acks: all, idempotent: true, compression: zstd, key: true, headers: [a, origin], expect: allowed }
  - { operation: write, topic: shop.orders, acks: 1, expect: refused, rule: produce.acks }
  - { operation: write, topic: shop.orders, idempotent: false, expect: refused, rule: produce.idempotent }
  - { operation: write, topic: shop.orders, compression: none, expect: refused, rule: produce.compression }
  - { operation: write, topic: shop.orders, key: false, expect: refused, rule: produce.key }
  - { operation: write, topic: shop.orders, headers: [], expect: refused, rule: produce.headers }
  # Clients
  - { operation: read, group: mailer, client_id: My_App, expect: refused, rule: clients.id.style }
  - { operation: describe, group: mailer, client_id: My_App, expect: allowed }
  - { operation: describe, group: mailer, client_id: load, expect: refused, rule: blocked.client_ids }
  - { operation: write, topic: shop.carts, software: apache-kafka-java, software_version: 2.8.2, expect: refused, rule: clients.min_versions }
  - { operation: read, topic: shop.orders, client_id: my-app, isolation: read_committed, expect: allowed }
  - { namespace: stats, operation: read, topic: orders, isolation: read_uncommitted, expect: refused, rule: consume.isolation }
  # Permissions
  - { principal: mailer, operation: read, topic: shop.orders, expect: allowed }
  - { principal: mailer, operation: write, topic: shop.orders, expect: refused, rule: access.write }
  - { principal: orders, operation: auto_create, topic: shop.orders, expect: refused, rule: access.create }
  - { principal: orders, operation: write, transactional_id: orders-1, expect: allowed }
  - { principal: ada, memberships: [developers], operation: describe_configs, group: mailer, expect: allowed }
  - { principal: runaway, operation: read, topic: shop.orders, expect: refused, rule: namespace.blocked }
  - { principal: stranger, operation: read, topic: shop.orders, expect: refused, rule: namespace.principals }
  - { principal: ANONYMOUS, operation: read, topic: a, namespace: moving, expect: refused, rule: namespace.principals }
  - { principal: stats, operation: read, topic: a, namespace: stats, expect: audited, rule: access.read }
  # Shares
  - { namespace: stats, operation: write, topic: orders, acks: all, expect: allowed }
  - { namespace: stats, operation: write, topic: orders, acks: 1, expect: refused, rule: produce.acks }
  - { namespace: stats, operation: delete, topic: orders, expect: refused, rule: namespace.read_only }
  - { namespace: stats, operation: write, topic: prices, expect: refused, rule: namespace.read_only }
  - { namespace: stats, operation: read, topic: secrets, expect: refused, rule: namespace.name }
  # Fences
  - { namespace: stats, operation: read, topic: old, expect: allowed }
  - { namespace: stats, operation: write, topic: new, expect: refused, rule: namespace.fence }
  - { namespace: moving, operation: read, group: a, expect: allowed }
  - { namespace: gone, operation: read, group: a, expect: refused, rule: namespace.fence }
  - { namespace: gone, operation: read, topic: a, expect: refused, rule: namespace.fence }
  - { namespace: gone, operation: describe, topic: a, expect: allowed }
