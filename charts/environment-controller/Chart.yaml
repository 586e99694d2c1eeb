apiVersion: v2
name: environment-controller
description: Reconciles Environments and the planes that they are on
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
annotations: { pavane.dev/calls-broker: "true" }
