policies:
  durable:
    delete: deny
    produce: { acks: all }

namespaces:
  payments-prod:
    policies: [durable]
    access:
      grants:
        - { principals: [payments-prod-ledger], role: producer, topics: ["payments.ledger.*"] }
