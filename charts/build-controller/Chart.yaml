apiVersion: v2
name: build-controller
description: Runs Builds, and makes commits
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
annotations: { pavane.dev/calls-broker: "true" }
