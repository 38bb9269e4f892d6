# For promtool: the alerts whose conditions a live test cannot reach in seconds. Instance a is in trouble and b is not.
rule_files: [../../../deploy/prometheus/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'topicwarden_request_gateway_seconds_bucket{job="gw",instance="a",api="Produce",le="0.1"}', values: 0x20 }
      - { series: 'topicwarden_request_gateway_seconds_bucket{job="gw",instance="a",api="Produce",le="1"}', values: 0+60x20 }
      - { series: 'topicwarden_request_gateway_seconds_bucket{job="gw",instance="a",api="Produce",le="+Inf"}', values: 0+60x20 }
      - { series: 'topicwarden_request_gateway_seconds_bucket{job="gw",instance="b",api="Produce",le="0.001"}', values: 0+60x20 }
      - { series: 'topicwarden_request_gateway_seconds_bucket{job="gw",instance="b",api="Produce",le="+Inf"}', values: 0+60x20 }
      - { series: 'topicwarden_buffer_bytes{job="gw",instance="a"}', values: 75x20 }
      - { series: 'topicwarden_buffer_bytes{job="gw",instance="b"}', values: 10x20 }
      - { series: 'topicwarden_buffer_limit_bytes{job="gw",instance="a"}', values: 100x20 }
      - { series: 'topicwarden_buffer_limit_bytes{job="gw",instance="b"}', values: 100x20 }
      - { series: 'topicwarden_throttled_seconds_total{job="gw",instance="a",namespace="acme",api="Produce"}', values: 0+30x20 }
      - { series: 'topicwarden_throttled_seconds_total{job="gw",instance="b",namespace="globex",api="Produce"}', values: 0+1x20 }
      - { series: 'topicwarden_throttled_seconds_total{job="k8s",instance="c",namespace="kafka",exported_namespace="initech",api="Fetch"}', values: 0+30x20 }
    alert_rule_test:
      - eval_time: 20m
        alertname: TopicwardenSlow
        exp_alerts:
          - exp_labels: { severity: warning, job: gw, instance: a }
            exp_annotations: { summary: Gateway a adds 991ms to one Produce or Fetch in a hundred. }
      - eval_time: 20m
        alertname: TopicwardenBuffersNearlyFull
        exp_alerts:
          - exp_labels: { severity: warning, job: gw, instance: a }
            exp_annotations: { summary: "Gateway a holds 75% of limits.buffer_memory, part of which is a reserve." }
      - eval_time: 20m
        alertname: TopicwardenThrottled
        exp_alerts:
          - exp_labels: { severity: info, job: gw, namespace: acme, api: Produce }
            exp_annotations: { summary: A rate quota keeps slowing Produce in acme. }
          - exp_labels: { severity: info, job: k8s, namespace: kafka, exported_namespace: initech, api: Fetch }
            exp_annotations: { summary: A rate quota keeps slowing Fetch in initech. }
  # With honor_labels, the namespace label of Kubernetes lands only on the series that have none of their own.
  - interval: 1m
    input_series:
      - { series: 'topicwarden_connections{job="gw",instance="a",namespace="acme"}', values: 90x10 }
      - { series: 'topicwarden_connections{job="gw",instance="a",namespace="kafka"}', values: 5x10 }
      - { series: 'topicwarden_connections_limit{job="gw",instance="a",namespace="kafka"}', values: 100x10 }
    alert_rule_test:
      - eval_time: 10m
        alertname: TopicwardenConnectionsNearLimit
        exp_alerts:
          - exp_labels: { severity: warning, job: gw, instance: a }
            exp_annotations: { summary: Gateway a is at 95% of limits.connections. }
