apiVersion: v2
name: api-server
description: Serves the REST API and the web console
version: 0.1.0
appVersion: 0.1.0
dependencies: [{ name: library, version: 0.1.0 }]
annotations: { pavane.dev/calls-broker: "true", pavane.dev/http-port: http }
