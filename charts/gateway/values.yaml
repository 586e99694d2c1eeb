# Install it into the namespace `traefik`, which the projects' network policy admits. Its entry points are those of
# Traefik's own chart with deploy/traefik-values.yaml: 8000, 8443, and 8444 for the organization.

# Default: traefik:<the chart's appVersion>.
image: ""
imagePullSecrets: []
replicas: 2
resources:
  requests: { cpu: 50m, memory: 64Mi }
nodeSelector: {}
tolerations: []
# Name no user or group for the pods, since the cluster gives them theirs, as OpenShift does.
userFromCluster: false

# The balancers whose X-Forwarded-For is kept. Name them in the DataPlane's `gateway.trustedProxies` too.
trustedProxies: []
# The namespaces that may read its metrics, which tell of every project.
metricsFrom: [openchoreo-data-plane, monitoring]
# Further flags of Traefik.
args: []

service:
  type: LoadBalancer
  annotations: {}
# The Service `traefik-internal`, for the organization's gateway. Keep it off the public network.
internalService:
  type: ClusterIP
  annotations: {}
  clusterIP: ""
