# Each service, and `crds`, takes its own chart's values under its name.

defaults:
  # The organization `default` with a project, three environments, a pipeline and classes. The CRDs and admission
  # must be there first, so turn it on in an upgrade. These objects are kept when it is turned off again.
  enabled: false
