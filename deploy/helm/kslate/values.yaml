image:
  # No image is published. Build the Dockerfile, and push it where your nodes can pull it.
  repository: kslate
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

store:
  # embedded: one pod and a volume. postgres: gateways and a worker.
  kind: embedded
  embedded:
    size: 10Gi
    # Empty for the cluster's default. Use block storage, not a network file system.
    storageClass: ""
  postgres:
    # The Secret, and the key in it, that hold a postgres:// URL.
    secret: ""
    key: url

controller:
  # Load classes from SharedContext resources.
  enabled: true
  # The namespace to watch. The default is the release's.
  namespace: ""

policy:
  # A ConfigMap of policy files, beside the controller or instead of it.
  configMap: ""

# Providers are tried in this order.
identity:
  serviceAccounts:
    enabled: true
    audience: kslate
  oidc:
    # ALIAS: URL. Any entry turns the provider on.
    issuers: {}
    audiences: [kslate]
    claim: sub
    # A ConfigMap whose ca.crt the issuers' certificates chain to, if the system's authorities will not do.
    caConfigMap: ""
  apiKeys:
    # The Secret, and the key in it, that hold a keys file. Naming one turns the provider on.
    secret: ""
    key: keys.yaml
  mtls:
    # A ConfigMap whose ca.crt clients' certificates must chain to. Naming one turns the provider on. Needs tls.secret.
    caConfigMap: ""
  # How long a verdict is kept.
  cache: 10s

tls:
  # A Secret with tls.crt and tls.key, for both listeners. Without it, tokens cross the network in the clear.
  secret: ""

signingKey:
  # The Secret, and the key in it, that hold a private.key from `kslate rotate-key`. Without it, heads are unsigned.
  secret: ""
  key: private.key

# How clients reach the gateway, for OIDC's protected-resource metadata.
publicUrl: ""
# The host that the pods listen on. Empty means every IPv4 address; an IPv6 cluster needs "[::]".
listenHost: ""
logLevel: info

grpc:
  enabled: false

service:
  type: ClusterIP
  port: 8080
  grpcPort: 9090
  annotations: {}

metrics:
  # Put prometheus.io/* annotations on the pods.
  annotations: true
  # Needs the Prometheus Operator. It scrapes without a token, so the series have no class label.
  podMonitor:
    enabled: false
    labels: {}
    # How to verify the gateway's certificate, with tls.secret.
    tlsConfig: {}

rbac:
  # False leaves it to you to grant the ServiceAccounts their rights.
  create: true

gateway:
  # The default is 2 on PostgreSQL. An embedded store takes only 1.
  replicas: null
  resources:
    requests: { cpu: 100m, memory: 256Mi }
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# On PostgreSQL only: one pod, for upkeep and the controller.
worker:
  resources:
    requests: { cpu: 50m, memory: 128Mi }
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
