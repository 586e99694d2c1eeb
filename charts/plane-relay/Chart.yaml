apiVersion: v2
name: plane-relay
description: Carries the controllers' connections to planes whose agents dial in
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
annotations: { pavane.dev/serves-tls: "true", pavane.dev/http-port: proxy }
