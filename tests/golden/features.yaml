# What the examples lack, in both flows: a database, hooks, a volume, aliases, a budget, groups, Vault and policies.
apiVersion: pavane.dev/v1alpha1
kind: Resource
metadata: { name: books }
spec: { owner: { projectName: default }, className: postgres, parameters: { size: 2Gi } }
---
apiVersion: openchoreo.dev/v1alpha1
kind: ConfigurationGroup
metadata: { name: shared }
spec:
  configurations:
    - { key: mode, values: [{ value: fast }] }
    - { key: token, values: [{ vaultKey: secret/data/token }] }
---
apiVersion: openchoreo.dev/v1alpha1
kind: APIClass
metadata: { name: signed-in }
spec:
  restPolicy:
    defaults:
      authentication: { type: jwt, jwt: { jwks: "https://id.example/keys", issuer: "https://id.example" } }
    public:
      rateLimit: { requests: 100, window: 1m }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Component
metadata: { name: bound }
spec: { owner: { projectName: default }, type: Service }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Workload
metadata: { name: bound }
spec:
  owner: { projectName: default, componentName: bound }
  containers:
    main: { image: "default-bound:1" }
    proxy: { image: "proxy:1" }
  endpoints:
    api: { type: REST, port: 8080 }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Service
metadata: { name: bound }
spec:
  owner: { projectName: default, componentName: bound }
  workloadName: bound
  timeout: 1m
  apis:
    api: { type: REST, className: signed-in, rest: { exposeLevels: [Organization, Public] } }
  application:
    aliases: [bound]
    availability: { maxUnavailable: 1, spread: [Zone] }
    connections:
      books: { type: resource, params: { name: books }, inject: { env: [{ name: DATABASE_URL, value: "{{ .url }}" }] } }
    envFrom: [{ configurationGroupRef: { name: shared } }]
    hooks: { preDeploy: { command: [migrate] }, postDeploy: { command: [warm] } }
    resourceRequests: { cpu: "2" }
    scaling: { hpa: { minReplicas: 2, maxReplicas: 4 } }
    sidecars: { proxy: { resourceLimits: { memory: 32Mi } } }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Component
metadata: { name: tracked }
spec: { owner: { projectName: default }, type: Service }
---
apiVersion: openchoreo.dev/v1alpha1
kind: DeploymentTrack
metadata:
  name: tracked-main
  labels: { openchoreo.dev/project: default, openchoreo.dev/component: tracked, openchoreo.dev/name: main }
spec: {}
---
apiVersion: openchoreo.dev/v1alpha1
kind: DeployableArtifact
metadata:
  name: tracked-1
  labels: { openchoreo.dev/project: default, openchoreo.dev/component: tracked, openchoreo.dev/deployment-track: main }
spec:
  targetArtifact: { fromImageRef: { image: "tracked:1" } }
  configuration:
    application:
      connections:
        books: { type: resource, params: { name: books }, inject: { env: [{ name: DATABASE_URL, value: "{{ .url }}" }] } }
      fileMountsFrom: [{ configurationGroupRef: { name: shared, mountPath: /etc/shared } }]
      hooks: { preDeploy: { command: [migrate] } }
      volumes: [{ name: files, mountPath: /files, size: 1Gi }]
    endpointTemplates:
      - metadata: { name: api }
        spec:
          type: gRPC
          backendRef: { type: componentRef, componentRef: { port: 9090 } }
          networkVisibilities: { organization: { enable: true } }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Deployment
metadata:
  name: tracked-development
  labels:
    openchoreo.dev/project: default
    openchoreo.dev/component: tracked
    openchoreo.dev/deployment-track: main
    openchoreo.dev/environment: development
spec: { deploymentArtifactRef: tracked-1 }
