apiVersion: v2
name: project-controller
description: Gives organizations and projects their namespaces
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
annotations: { pavane.dev/calls-broker: "true" }
