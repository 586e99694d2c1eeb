apiVersion: v2
name: pavane
description: All of Pavane, the control plane of an internal developer platform
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.32.0-0"
dependencies:
  - { name: crds, version: 0.1.0, condition: crds.enabled }
  - { name: admission, version: 0.1.0, condition: admission.enabled }
  - { name: api-server, version: 0.1.0, condition: api-server.enabled }
  - { name: audit-recorder, version: 0.1.0, condition: audit-recorder.enabled }
  - { name: credential-broker, version: 0.1.0, condition: credential-broker.enabled }
  - { name: build-controller, version: 0.1.0, condition: build-controller.enabled }
  - { name: component-controller, version: 0.1.0, condition: component-controller.enabled }
  - { name: delivery-controller, version: 0.1.0, condition: delivery-controller.enabled }
  - { name: deployment-controller, version: 0.1.0, condition: deployment-controller.enabled }
  - { name: deploymenttrack-controller, version: 0.1.0, condition: deploymenttrack-controller.enabled }
  - { name: endpoint-controller, version: 0.1.0, condition: endpoint-controller.enabled }
  - { name: environment-controller, version: 0.1.0, condition: environment-controller.enabled }
  - { name: plane-relay, version: 0.1.0, condition: plane-relay.enabled }
  - { name: project-controller, version: 0.1.0, condition: project-controller.enabled }
  - { name: release-controller, version: 0.1.0, condition: release-controller.enabled }
  - { name: resource-controller, version: 0.1.0, condition: resource-controller.enabled }
  - { name: backup-controller, version: 0.1.0, condition: backup-controller.enabled }
