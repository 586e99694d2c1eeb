# Values for Traefik's own chart. They follow its documentation, and that chart has not been run with them.
providers:
  kubernetesGateway: { enabled: true }
# charts/data-plane brings the Gateways.
gateway: { enabled: false }
ports:
  websecure:
    # By default an upload or a gRPC client stream is cut at 60 s.
    transport: &unlimited { respondingTimeouts: { readTimeout: 0s } }
  # The organization's gateway, which stays off the public Service.
  internal: { port: 8444, exposedPort: 443, protocol: TCP, expose: { internal: true }, transport: *unlimited }
service:
  # Keeps the client's address, for address rules.
  spec: { externalTrafficPolicy: Local }
  additionalServices:
    internal: { type: ClusterIP }
# Finer than its own four, for latency.
metrics: { prometheus: { buckets: "0.005,0.01,0.025,0.05,0.1,0.25,0.5,1,2.5,5,10" } }
