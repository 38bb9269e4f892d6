# Kafka, the gateway, Prometheus and Grafana on one machine, for trying things out. From the repository's root:
#
#   docker compose -f deploy/compose.yaml up --build
#
# Clients bootstrap from localhost:9192 (dev) or localhost:9292 (test). Kafka itself has no published port, so
# nothing goes around the rules.
name: topicwarden

services:
  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0

  topicwarden:
    build: ..
    command: [serve, --config, /etc/topicwarden/topicwarden.yaml]
    environment:
      ADMIN_TOKEN: ${ADMIN_TOKEN:-only-for-this-machine}
    # The folder, not the file: an editor replaces a file, and a mounted one would not change.
    volumes: ["./compose:/etc/topicwarden:ro"]
    read_only: true
    ports:
      - 127.0.0.1:9190:9190
      - 127.0.0.1:9192-9193:9192-9193
      - 127.0.0.1:9292-9293:9292-9293
    healthcheck:
      test: [CMD, /topicwarden, healthcheck]
      interval: 5s
      start_period: 60s
    stop_grace_period: 35s
    depends_on: [kafka]

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/alerts.yaml:/etc/prometheus/alerts.yaml:ro
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/topicwarden.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/topicwarden.yaml:ro
      - ./grafana/dashboard.json:/etc/dashboards/topicwarden.json:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
