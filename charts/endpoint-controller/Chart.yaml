apiVersion: v2
name: endpoint-controller
description: Publishes each Endpoint through the gateways
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
annotations: { pavane.dev/calls-broker: "true" }
