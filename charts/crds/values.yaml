# In the umbrella: whether the CRDs are part of it.
enabled: true
