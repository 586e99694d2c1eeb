# What `pavane up` runs: storefront calls orders, a task reports every minute, and greeter is built from git.
apiVersion: openchoreo.dev/v1alpha1
kind: Component
metadata: { name: storefront }
spec: { owner: { projectName: default }, type: WebApplication }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Workload
metadata: { name: storefront }
spec:
  owner: { projectName: default, componentName: storefront }
  containers:
    main:
      image: pavane/busybox:local
      command:
        - sh
        - -c
        - |
          mkdir -p /tmp/www/cgi-bin && cd /tmp/www
          cat >cgi-bin/index.cgi <<'PAGE'
          #!/bin/sh
          orders=`wget -qO- "$ORDERS_URL"` || exit
          printf 'Content-Type: text/html\r\n\r\n<h1>The shop has %s</h1>\n' "$orders"
          PAGE
          chmod +x cgi-bin/index.cgi
          trap exit TERM
          httpd -f -v -p 8080 & wait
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
kind: WebApplication
metadata: { name: storefront }
spec:
  owner: { projectName: default, componentName: storefront }
  workloadName: storefront
  exposeLevel: Public
---
apiVersion: openchoreo.dev/v1alpha1
kind: Component
metadata: { name: orders }
spec: { owner: { projectName: default }, type: Service }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Workload
metadata: { name: orders }
spec:
  owner: { projectName: default, componentName: orders }
  containers:
    main:
      image: pavane/busybox:local
      command:
        - sh
        - -c
        - |
          mkdir -p /tmp/www && cd /tmp/www
          echo "3 open orders, in $CURRENCY" >v1
          trap exit TERM
          httpd -f -v -p 8080 & wait
      env: [{ key: CURRENCY, value: EUR }]
  endpoints:
    api: { type: REST, port: 8080 }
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
kind: Component
metadata: { name: report }
spec: { owner: { projectName: default }, type: ScheduledTask }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Workload
metadata: { name: report }
spec:
  owner: { projectName: default, componentName: report }
  containers:
    main: { image: "pavane/busybox:local", command: [echo, "the shop is open"] }
---
apiVersion: openchoreo.dev/v1alpha1
kind: ScheduledTask
metadata: { name: report }
spec:
  owner: { projectName: default, componentName: report }
  workloadName: report
  application:
    task:
      schedule: { cron: "* * * * *" }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Component
metadata: { name: greeter }
spec:
  owner: { projectName: default }
  type: Service
  build:
    repository: { url: "git://git.pavane.internal/greeter", appPath: ., revision: { branch: main } }
    templateRef: { engine: job, name: docker }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Build
metadata: { name: greeter-build-1 }
spec:
  owner: { projectName: default, componentName: greeter }
  repository: { url: "git://git.pavane.internal/greeter", appPath: ., revision: { branch: main } }
  templateRef: { engine: job, name: docker }
---
# Its Workload is made by the Build, from the repository's workload.yaml.
apiVersion: openchoreo.dev/v1alpha1
kind: Service
metadata: { name: greeter }
spec:
  owner: { projectName: default, componentName: greeter }
  workloadName: greeter
  apis:
    api:
      type: REST
      rest:
        backend: { port: 8080 }
        exposeLevels: [Public]
