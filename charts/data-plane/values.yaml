# Where everything goes: the DataPlane's `gateway.namespace`.
namespace:
  name: openchoreo-data-plane
  create: true

# Name no user or group for the pods, since the cluster gives them theirs, as OpenShift does.
userFromCluster: false

gatewayClass:
  name: traefik
  # If set, the class is created, for this controller. Most gateways' own charts bring theirs.
  controllerName: ""

# The Gateways: the DataPlane's `gateway.publicName` and `gateway.organizationName`. With Traefik, each port must be that
# of an entry point of its own, or one gateway would serve the other's routes.
public:
  name: gateway-external
  port: 443
  # Where own domains redirect from HTTP. No generated address is served there.
  httpPort: 80
organization:
  name: gateway-internal
  port: 8444

# The Gateways' certificate: the first of these that is set.
tls:
  # A Secret of type kubernetes.io/tls in the namespace, such as one that cert-manager keeps.
  existingSecret: ""
  # Both in PEM.
  certificate: ""
  key: ""
  # The names of a self-signed one, which upgrades keep.
  hosts: ["*.openchoreoapis.localhost", "*.openchoreoapis.internal", "*.choreoapps.localhost"]

# gateway-auth, which Traefik asks about each request of a protected or rate-limited route. Envoy Gateway needs none.
auth:
  enabled: true
  # Default: pavane/gateway-auth:<the chart's appVersion>. `just images` builds it.
  image: ""
  imagePullSecrets: []
  command: [/service]
  # Further variables, as in a pod, such as HTTPS_PROXY.
  env: []
  # A fixed address of its Service, for a DataPlane's gateway.authHost.
  clusterIP: ""
  replicas: 2
  resources:
    requests: { cpu: 20m, memory: 32Mi }
    limits: { memory: 256Mi }

# gateway-certificates, which gets and renews the certificate of each own domain with `tls: {}`.
acme:
  enabled: false
  # The authority, whose terms of service you agree to. Default: Let's Encrypt.
  directory: ""
  # What its own certificate is verified with, in PEM, in place of the usual authorities.
  ca: ""
  # On Traefik: each host below these that a route of the public Gateway has gets a certificate too.
  generatedDomains: []
  # Default: pavane/gateway-certificates:<the chart's appVersion>.
  image: ""
  imagePullSecrets: []
  env: []
  resources:
    requests: { cpu: 10m, memory: 32Mi }
    limits: { memory: 256Mi }

# plane-agent, by which the control plane reaches a cluster that it can't dial. `pavane plane join` prints the first three.
agent:
  # The relay's https address. With none, there is no agent.
  relay: ""
  # The authority of the relay's certificate: PEM in base64.
  relayCa: ""
  token: ""
  # Default: pavane/plane-agent:<the chart's appVersion>.
  image: ""
  imagePullSecrets: []
  command: [/service]
  env: []
  replicas: 2
  resources:
    requests: { cpu: 20m, memory: 32Mi }
    limits: { memory: 256Mi }

# A registry for built images, with neither TLS nor a password: every pod that reaches it may push. Builds push to
# `registry.<namespace>.svc:5000`, and nodes pull from `localhost:<nodePort>`, which only kube-proxy's iptables mode serves.
registry:
  enabled: false
  image: registry:2.8.3
  nodePort: 30500
  size: 20Gi
  # Default: the cluster's default.
  storageClass: ""

# A Prometheus for metrics, analyses and alerts. It listens only on its pod's loopback, so that no project reads another's
# series. Name it in the DataPlane as `prometheus: { url: "http://prometheus.<namespace>:9090", onPlane: true }`.
prometheus:
  enabled: false
  image: quay.io/prometheus/prometheus:v3.5.0
  imagePullSecrets: []
  interval: 15s
  retention: 30d
  # The volume's, of which it fills four fifths. In Gi.
  size: 20
  # Default: the cluster's default.
  storageClass: ""
  # Whether the kubelets tell each container's own CPU and memory.
  containerUsage: true
  resources:
    requests: { cpu: 50m, memory: 256Mi }
