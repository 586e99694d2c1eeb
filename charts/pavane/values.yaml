# Each service, and `crds`, takes its own chart's values under its name.

defaults:
  # The organization `default` with a project, three environments, a pipeline and classes. The CRDs and admission
  # must be there first, so turn it on in an upgrade. These objects are kept when it is turned off again.
  enabled: false

api-server:
  # It keeps every object of every organization.
  resources:
    requests: { memory: 96Mi }

plane-relay:
  # Only planes that have an agent need it.
  enabled: false

global:
  onePod:
    # The controllers run as the containers of one Deployment, `controllers`. Each keeps its own values, but for these.
    enabled: false
    replicas: 1
    nodeSelector: {}
    tolerations: []
    priorityClassName: ""
