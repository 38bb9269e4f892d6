version: 1
tests:
  - { namespace: shop-dev, operation: create, topic: shop.returns, expect: allowed }
  - { namespace: shop-dev, operation: create, topic: Returns, expect: refused, rule: naming.style }
  - { namespace: shop-prod, operation: create, topic: shop.returns, partitions: 100, expect: refused, rule: partitions }
  - { namespace: payments-prod, operation: delete, topic: payments.ledger.entries, expect: refused, rule: delete }
  - { namespace: analytics-prod, principal: analytics-prod-loader, operation: read, topic: orders, expect: allowed }
  - { namespace: analytics-prod, principal: analytics-prod-ci, operation: write, topic: orders, expect: refused }
