apiVersion: v2
name: deployment-controller
description: Runs each Deployment's artifact on its environment's plane
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
annotations: { pavane.dev/calls-broker: "true" }
