# A shop in the binding flow: storefront calls orders, orders calls stock, and a task reports every night.
apiVersion: openchoreo.dev/v1alpha1
kind: Component
metadata: { name: storefront }
spec: { owner: { projectName: default }, type: WebApplication }
---
apiVersion: openchoreo.dev/v1alpha1
kind: WebApplication
metadata: { name: storefront }
spec:
  owner: { projectName: default, componentName: storefront }
  workloadName: storefront
  exposeLevel: Public
---
apiVersion: openchoreo.dev/v1alpha1
kind: Workload
metadata: { name: storefront }
spec:
  owner: { projectName: default, componentName: storefront }
  containers:
    main: { image: "nginxinc/nginx-unprivileged:1.27" }
  endpoints:
    web: { type: HTTP, port: 8080 }
  connections:
    orders:
      type: api
      params: { componentName: orders, endpoint: api }
      inject:
        env: [{ name: ORDERS_URL, value: "{{ .url }}" }]
---
apiVersion: openchoreo.dev/v1alpha1
kind: Component
metadata: { name: orders }
spec: { owner: { projectName: default }, type: Service }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Service
metadata: { name: orders }
spec:
  owner: { projectName: default, componentName: orders }
  workloadName: orders
  apis:
    api:
      type: REST
      rest:
        backend: { port: 8080, basePath: /v1 }
        exposeLevels: [Public]
---
apiVersion: openchoreo.dev/v1alpha1
kind: Workload
metadata: { name: orders }
spec:
  owner: { projectName: default, componentName: orders }
  containers:
    main:
      image: "traefik/whoami:v1.11"
      args: [--port, "8080"]
      env: [{ key: CURRENCY, value: EUR }]
  endpoints:
    api: { type: REST, port: 8080 }
  connections:
    stock:
      type: api
      params: { componentName: stock, endpoint: redis }
      inject:
        env: [{ name: STOCK_ADDRESS, value: "{{ .host }}:{{ .port }}" }]
---
apiVersion: openchoreo.dev/v1alpha1
kind: Component
metadata: { name: stock }
spec: { owner: { projectName: default }, type: Service }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Service
metadata: { name: stock }
spec:
  owner: { projectName: default, componentName: stock }
  workloadName: stock
---
apiVersion: openchoreo.dev/v1alpha1
kind: Workload
metadata: { name: stock }
spec:
  owner: { projectName: default, componentName: stock }
  containers:
    main: { image: "valkey/valkey:8-alpine" }
  endpoints:
    redis: { type: TCP, port: 6379 }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Component
metadata: { name: report }
spec: { owner: { projectName: default }, type: ScheduledTask }
---
apiVersion: openchoreo.dev/v1alpha1
kind: ScheduledTask
metadata: { name: report }
spec:
  owner: { projectName: default, componentName: report }
  workloadName: report
  application:
    task:
      schedule: { cron: "30 2 * * *" }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Workload
metadata: { name: report }
spec:
  owner: { projectName: default, componentName: report }
  containers:
    main: { image: "busybox:1.37", command: [echo, "the shop is open"] }
