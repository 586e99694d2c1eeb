apiVersion: v2
name: deploymenttrack-controller
description: Reconciles DeploymentTracks and their artifacts
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
