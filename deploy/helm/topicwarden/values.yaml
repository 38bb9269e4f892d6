image:
  # No image is published: build one from the Dockerfile and push it to a registry of your own.
  repository: topicwarden
  tag: "" # default: the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicaCount: 2

# The gateway's config, as in docs/settings.md. The chart sets admin.address, gives a listener without advertised_host
# the Service's name, and opens every listener's and broker's port on the Service.
# Helm sorts a map's keys, so write a policy's plans.assign as a list.
config:
  version: 1
  clusters: {} # required, such as { main: { bootstrap: "kafka:9092" } }
  listeners:
    - address: 0.0.0.0:9192
      broker_ports: { 0-9: 9193 }

# Files beside the config, by name: plans, topologies, baselines. Also: --set-file 'files.plans\.yaml=plans.yaml'
files: {}

# Names of existing Secrets. The config finds a key of one as /etc/topicwarden-secrets/SECRET/KEY.
secrets: []

# The container's environment, for ${VAR} in the config.
env: []
envFrom: []

# Metrics, health and the console. It is not on the Service: use kubectl port-forward.
adminPort: 9190

service:
  type: ClusterIP
  annotations: {}

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Five seconds for the Service to drop the pod, then limits.drain_timeout, then five for the audit trail.
terminationGracePeriodSeconds: 40

# Keep the memory limit well above limits.buffer_memory, which is 256MiB by default.
resources:
  requests: { cpu: 250m, memory: 256Mi }
  limits: { memory: 768Mi }

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
