image:
  # No image is published: build one from the Dockerfile and push it to a registry of your own.
  repository: topicwarden
  tag: "" # default: the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicaCount: 2

# In place of replicaCount. A new pod takes only new connections, and one that goes has its clients reconnect.
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 6
  targetCPUUtilizationPercentage: 70 # of the request in resources
  behavior:
    scaleDown: { stabilizationWindowSeconds: 900 }

# The gateway's config, as in docs/reference/settings.md. The chart sets admin.address, gives a listener without advertised_host
# the Service's name, and opens every listener's and broker's port on the Service.
# Helm sorts a map's keys, so write a policy's plans.assign as a list.
config:
  version: 1
  clusters: {} # required, such as { main: { bootstrap: "kafka:9092" } }
  listeners:
    - address: 0.0.0.0:9192
      broker_ports: { 0-9: 9193 }

# In place of config, a file's text, which the pods get unchanged: --set-file configFile=topicwarden.yaml
# It must itself set admin.address to 0.0.0.0 and adminPort, and each listener's advertised_host.
configFile: ""

# Files beside the config, by path: plans, topologies, baselines. Also: --set-file 'files.teams/shop\.yaml=shop.yaml'
files: {}

# Names of existing Secrets. The config finds a key of one as /etc/topicwarden-secrets/SECRET/KEY.
secrets: []

# The container's environment, for ${VAR} in the config.
env: []
envFrom: []

# Metrics, health and the console. It is not on the Service: use kubectl port-forward.
adminPort: 9190

service:
  # Under any other type, each listener needs an advertised_host. NodePort takes the advertised ports as node ports, so
  # choose an advertised_port that puts them in the cluster's range.
  type: ClusterIP
  annotations: {}
  loadBalancerSourceRanges: []
  externalTrafficPolicy: "" # Local keeps clients' addresses

# A Gateway API route for each listener that has broker_hosts. The Gateway's listener must have TLS in Passthrough mode.
tlsRoute:
  enabled: false
  apiVersion: gateway.networking.k8s.io/v1 # v1alpha2 before Gateway API 1.5
  parentRefs: []

# For the Prometheus Operator, in place of the pods' prometheus.io annotations.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {} # those that your Prometheus selects

# Lets in only the listeners' ports and adminPort. As in Kubernetes, an empty list of peers means everyone.
networkPolicy:
  enabled: false
  clients: [] # peers
  admin: [] # peers, such as Prometheus
  egress: [] # rules; with any, allow DNS, the brokers, token issuers and webhooks

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Five seconds for the Service to drop the pod, then limits.drain_timeout, then five for the audit trail.
terminationGracePeriodSeconds: 40

# Keep the memory limit well above limits.buffer_memory, which is 256MiB by default.
resources:
  requests: { cpu: 250m, memory: 256Mi }
  limits: { memory: 768Mi }

extraVolumes: []
extraVolumeMounts: []

# An existing account, such as one that is bound to a cloud role.
serviceAccountName: ""
priorityClassName: ""

labels: {} # on every object
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
