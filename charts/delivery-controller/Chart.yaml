apiVersion: v2
name: delivery-controller
description: Builds pushes, runs previews and canaries, and promotes by rule
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
annotations: { pavane.dev/calls-broker: "true", pavane.dev/http-port: webhooks }
