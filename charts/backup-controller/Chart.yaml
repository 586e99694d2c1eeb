apiVersion: v2
name: backup-controller
description: Backs up Resources, volumes and the platform, and restores them
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
annotations: { pavane.dev/calls-broker: "true" }
