# The values of every service's chart.

# In the umbrella: whether this service is installed.
enabled: true

image:
  # The image is <registry>/<service>:<tag>. `just images` builds them.
  registry: pavane
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2
# The service's own flags, without the dashes, such as `shards: 6` or `namespaces: [acme]`.
flags: {}
# Further variables, as in a pod, such as OTEL_EXPORTER_OTLP_ENDPOINT.
env: []

resources:
  requests: { cpu: 20m, memory: 32Mi }
  limits: { memory: 512Mi }
nodeSelector: {}
tolerations: []
priorityClassName: ""
# Name no user or group for the pods, since the cluster gives them theirs, as OpenShift does.
userFromCluster: false

# Names a further release of the same controller, for other `namespaces` or another `selector`. It uses the first
# release's ServiceAccount and rights.
instance: ""

# For the broker, the relay, admission and audit-recorder: the pods' port, behind the Service's 8443. A private GKE cluster's API server reaches only
# 10250 and 443.
port: 8443
tls:
  certManager:
    enabled: false
    # Default: an authority of the chart's own. Another issuer must put its authority into `ca.crt`.
    issuerRef: {}
  # Further names for the broker's certificate.
  extraNames: []

# For plane-relay: a further Service, `plane-relay-agents`, with only the port that agents dial.
agents:
  # LoadBalancer or NodePort. Default: none.
  serviceType: ""
  annotations: {}

# For api-server: with a host, an HTTPRoute to it from a Gateway of this cluster. Set the flag `public-url` to match.
route: { host: "", gateway: gateway-external, gatewayNamespace: openchoreo-data-plane }

podDisruptionBudget: { enabled: true, maxUnavailable: 1 }
serviceMonitor: { enabled: false, labels: {} }
networkPolicy:
  enabled: false
  # The namespaces that may read the metrics.
  metricsFrom: [monitoring]
