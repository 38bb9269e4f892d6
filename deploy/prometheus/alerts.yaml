# Alert rules for topicwarden. docs/reference/operations.md says what to do about each.
# They take the replicas of one gateway to share a job label. Where service discovery adds a namespace label of its own,
# Prometheus may rename the gateway's to exported_namespace, so the rules allow for both.
groups:
  - name: topicwarden-health
    rules:
      - alert: TopicwardenDown
        # Any target that was a gateway in the last hour, whatever its job is called.
        expr: (up and on (job, instance) last_over_time(topicwarden_ready[1h])) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Gateway {{ $labels.instance }} does not answer scrapes."
      - alert: TopicwardenNotReady
        expr: topicwarden_ready == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Gateway {{ $labels.instance }} cannot serve clients; its /readyz says why."
      - alert: TopicwardenUpstreamDown
        expr: topicwarden_upstream_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Gateway {{ $labels.instance }} cannot reach cluster {{ $labels.cluster }}."
      - alert: TopicwardenStoreDown
        expr: topicwarden_store_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Gateway {{ $labels.instance }} cannot read the ACLs in the store of cluster {{ $labels.cluster }}."
      - alert: TopicwardenUnmappedBrokers
        expr: max by (job, cluster) (topicwarden_upstream_unmapped_brokers) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} brokers of cluster {{ $labels.cluster }} have no port; widen broker_ports."
      - alert: TopicwardenReloadFailed
        expr: topicwarden_config_last_reload_successful == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Gateway {{ $labels.instance }} refused its new config, and would not start with it."
      - alert: TopicwardenCertificateExpiring
        expr: topicwarden_certificate_expiry_timestamp_seconds and topicwarden_certificate_expiring == 1
        labels: { severity: warning }
        annotations:
          summary: "The certificate of {{ $labels.listener }} on gateway {{ $labels.instance }} ends at {{ $value | humanizeTimestamp }}."
      - alert: TopicwardenConfigsDiffer
        expr: count by (job) (count by (job, hash) (topicwarden_config_info)) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The replicas of {{ $labels.job }} run {{ $value }} different configs."
      - alert: TopicwardenSlow
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(topicwarden_request_gateway_seconds_bucket{api=~"Produce|Fetch"}[5m]))) > 0.025
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Gateway {{ $labels.instance }} adds {{ $value | humanizeDuration }} to one Produce or Fetch in a hundred."
      - alert: TopicwardenBuffersNearlyFull
        expr: avg_over_time(topicwarden_buffer_bytes[5m]) / topicwarden_buffer_limit_bytes > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Gateway {{ $labels.instance }} holds {{ $value | humanizePercentage }} of limits.buffer_memory, part of which is a reserve."
      - alert: TopicwardenConnectionsNearLimit
        expr: sum without (namespace, exported_namespace) (topicwarden_connections) / sum without (namespace) (topicwarden_connections_limit) > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Gateway {{ $labels.instance }} is at {{ $value | humanizePercentage }} of limits.connections."
      - alert: TopicwardenConnectionsFailing
        expr: sum by (job, reason) (rate(topicwarden_connections_closed_total{reason!~"client_closed|upstream_closed|idle|config_changed|shutdown|handshake_failed|login_failed"}[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanize }} connections a second are closed as {{ $labels.reason }}."
      - alert: TopicwardenAuditEntriesLost
        expr: sum by (job, sink) (increase(topicwarden_audit_dropped_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Audit entries for {{ $labels.sink }} are being dropped."

  - name: topicwarden-tenants
    rules:
      - alert: TopicwardenRequestsRefused
        # A client that keeps being refused is stuck. One that tried once has been told, and is in the audit trail.
        expr: sum by (job, namespace, exported_namespace, policy, rule) (rate(topicwarden_violations_total{mode="enforce"}[5m])) > 0
        for: 15m
        labels: { severity: info }
        annotations:
          summary: "Clients of {{ or $labels.exported_namespace $labels.namespace }} keep breaking rule {{ $labels.rule }}."
      - alert: TopicwardenLoginsFailing
        expr: sum by (job, listener) (rate(topicwarden_failed_logins_total[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanize }} logins a second fail on {{ $labels.listener }}."
      - alert: TopicwardenQuotaNearlyUsed
        expr: max by (job, namespace, exported_namespace, quota) (topicwarden_quota_used{quota!~".+_rate"} / topicwarden_quota_limit) > 0.9
        for: 15m
        labels: { severity: info }
        annotations:
          summary: "{{ or $labels.exported_namespace $labels.namespace }} uses {{ $value | humanizePercentage }} of its quota on {{ $labels.quota }}."
      - alert: TopicwardenThrottled
        expr: sum by (job, namespace, exported_namespace, api) (rate(topicwarden_throttled_seconds_total[5m])) > 0.1
        for: 15m
        labels: { severity: info }
        annotations:
          summary: "A rate quota keeps slowing {{ $labels.api }} in {{ or $labels.exported_namespace $labels.namespace }}."
      - alert: TopicwardenTopicSkewed
        # A quiet topic is skewed by chance, so only those with 10 records a second count.
        expr: |
          (
            max by (job, namespace, exported_namespace, topic) (sum by (job, namespace, exported_namespace, topic, partition) (rate(topicwarden_partition_records_total[15m])))
            / avg by (job, namespace, exported_namespace, topic) (sum by (job, namespace, exported_namespace, topic, partition) (rate(topicwarden_partition_records_total[15m])))
            and sum by (job, namespace, exported_namespace, topic) (rate(topicwarden_partition_records_total[15m])) > 10
          ) > 3
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "One partition of {{ $labels.topic }} in {{ or $labels.exported_namespace $labels.namespace }} takes {{ $value | humanize }} times its share."
