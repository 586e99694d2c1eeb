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
