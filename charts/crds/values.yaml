# In the umbrella: whether the CRDs are part of it.
enabled: true

# Whether Kubernetes' own roles `view`, `edit` and `admin` get the rights of a viewer, a developer and an administrator.
aggregateRoles: true
