global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: topicwarden
    static_configs:
      - targets: ["topicwarden:9190"]
