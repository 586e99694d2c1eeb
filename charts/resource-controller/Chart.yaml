apiVersion: v2
name: resource-controller
description: Gives each Resource an instance in the environments that use it
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
