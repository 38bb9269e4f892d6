# Two environments on one cluster, a port each.
config:
  clusters:
    main:
      bootstrap: kafka:9092
      patterns:
        topic: "{environment}.{topic}"
  namespaces:
    "{environment}":
      environment: [dev, test]
      policies: [house-style]
  listeners:
    - { address: "0.0.0.0:9192", namespace: dev, broker_ports: { 0-2: 9193 } }
    - { address: "0.0.0.0:9292", namespace: test, broker_ports: { 0-2: 9293 } }
  plans: plans.yaml
  policies:
    house-style:
      naming: { pattern: '\w+\.\w+' }
      configs:
        retention.ms: { max: 2592000000 }
        cleanup.policy: { one_of: [delete, compact] }
      plans:
        assign:
          - "audit.*": archive
          - "*.state": table
        default: standard

files:
  plans.yaml: |
    plans:
      standard: { config: { retention.ms: "604800000" } }
      archive: { config: { retention.ms: "2592000000" } }
      table: { config: { cleanup.policy: compact } }
