plans:
  events:
    config:
      num.partitions: "6"
      replication.factor: "3"
      retention.ms: "604800000"
  table:
    config:
      num.partitions: "6"
      replication.factor: "3"
      cleanup.policy: compact
