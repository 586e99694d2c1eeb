apiVersion: v2
name: release-controller
description: Keeps each Release's objects on its environment's plane
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
annotations: { pavane.dev/calls-broker: "true" }
