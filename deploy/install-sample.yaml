# What `pavane install` deploys, asks and removes. It puts its own image in.
apiVersion: openchoreo.dev/v1alpha1
kind: Component
metadata: { name: pavane-install-sample }
spec: { owner: { projectName: default }, type: Service }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Service
metadata: { name: pavane-install-sample }
spec:
  owner: { projectName: default, componentName: pavane-install-sample }
  workloadName: pavane-install-sample
  apis:
    api:
      type: REST
      rest: { backend: { port: 8080 }, exposeLevels: [Public] }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Workload
metadata: { name: pavane-install-sample }
spec:
  owner: { projectName: default, componentName: pavane-install-sample }
  containers:
    main: { image: pavane/install-sample }
  endpoints:
    api: { type: REST, port: 8080 }
