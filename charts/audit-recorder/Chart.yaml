apiVersion: v2
name: audit-recorder
description: Keeps the audit trail
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
annotations: { pavane.dev/serves-tls: webhooks }
