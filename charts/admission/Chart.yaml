apiVersion: v2
name: admission
description: Validating and defaulting webhooks
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
annotations: { pavane.dev/serves-tls: webhooks }
