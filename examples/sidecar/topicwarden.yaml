# yaml-language-server: $schema=../../config/schema.json
#
# A gateway beside one application, which bootstraps from localhost:9192 and says "shop.orders". The broker stores
# acme.dev.shop.orders. Flags can say the same without a file:
#
#   topicwarden serve --upstream localhost:9092 --admin 9190 --tenant acme --environment dev \
#     --topic-pattern '{tenant}.{environment}.{topic}' --name-pattern '\w+\.\w+' --plans plans.yaml --default-plan standard
version: 1

clusters:
  main:
    bootstrap: ${KAFKA:-localhost:9092}
    patterns:
      topic: "{tenant}.{environment}.{topic}"

namespaces:
  app:
    tenant: acme
    environment: ${ENVIRONMENT:-dev}
    policies: [house-style]

listeners:
  - address: 127.0.0.1:9192

plans: plans.yaml

policies:
  house-style:
    naming:
      pattern: '\w+\.\w+'
    plans:
      default: standard

admin:
  address: 127.0.0.1:9190
