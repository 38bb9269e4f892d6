# An application with topicwarden as a native sidecar (Kubernetes 1.29 or later). The gateway is ready before the
# application starts and stops after it, so the last commit and flush still reach Kafka.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  selector:
    matchLabels: { app: orders }
  template:
    metadata:
      labels: { app: orders }
    spec:
      # The application's shutdown and then the gateway's drain share this time.
      terminationGracePeriodSeconds: 60
      initContainers:
        - name: topicwarden
          image: topicwarden:0.1.0
          restartPolicy: Always
          args: [serve]
          env:
            - { name: TOPICWARDEN_UPSTREAM, value: "kafka:9092" }
            - { name: TOPICWARDEN_LISTEN, value: "127.0.0.1:9192" }
            - { name: TOPICWARDEN_ADMIN, value: "127.0.0.1:9190" }
            - { name: TOPICWARDEN_TENANT, value: acme }
            - { name: TOPICWARDEN_ENVIRONMENT, value: dev }
            - { name: TOPICWARDEN_TOPIC_PATTERN, value: "{tenant}.{environment}.{topic}" }
            - { name: TOPICWARDEN_NAME_PATTERN, value: '\w+\.\w+' }
          # The kubelet cannot reach the pod's loopback, so the probes run inside. There is no readiness probe:
          # whether to take traffic while Kafka is down is the application's choice.
          startupProbe:
            exec: { command: [/topicwarden, healthcheck] }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            exec: { command: [/topicwarden, healthcheck, --live] }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 50m, memory: 64Mi }
            limits: { memory: 512Mi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
      containers:
        - name: orders
          image: orders:1.0.0 # your application
          env:
            - { name: KAFKA_BOOTSTRAP_SERVERS, value: "127.0.0.1:9192" }
