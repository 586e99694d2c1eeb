apiVersion: v2
name: credential-broker
description: Hands out short-lived credentials for planes over gRPC
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
annotations: { pavane.dev/serves-tls: "true" }
