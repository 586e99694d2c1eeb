apiVersion: v2
name: component-controller
description: Turns Components, Workloads and their Bindings into Releases
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
