# One organization, with one project on a pipeline of three environments. Add its planes with `pavane plane add`.
apiVersion: openchoreo.dev/v1alpha1
kind: Organization
metadata: { name: default }
spec: { isolateProjects: true }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Environment
metadata: { name: development }
spec: { dataPlaneRef: default, gateway: { dnsPrefix: dev } }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Environment
metadata: { name: staging }
spec: { dataPlaneRef: default, gateway: { dnsPrefix: staging } }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Environment
metadata: { name: production }
spec: { dataPlaneRef: default, isProduction: true, gateway: { dnsPrefix: prod } }
---
apiVersion: openchoreo.dev/v1alpha1
kind: DeploymentPipeline
metadata: { name: default }
spec:
  promotionPaths:
    - { sourceEnvironmentRef: development, targetEnvironmentRefs: [{ name: staging }] }
    - { sourceEnvironmentRef: staging, targetEnvironmentRefs: [{ name: production }] }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Project
metadata: { name: default }
spec: { deploymentPipelineRef: default }
