apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    component-name: orders
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: orders
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: orders-deployment
    organization-name: default
    project-name: default
  name: orders-1c168adb
  namespace: dp-default-default-development-f8e58905
spec:
  replicas: 1
  selector:
    matchLabels:
      component-name: orders
      environment-name: development
      organization-name: default
      project-name: default
  template:
    metadata:
      labels:
        component-name: orders
        environment-name: development
        organization-name: default
        project-name: default
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - --port
        - "8080"
        env:
        - name: CURRENCY
          value: EUR
        - name: STOCK_ADDRESS
          value: stock-08c4242b:6379
        image: traefik/whoami:v1.11
        lifecycle:
          preStop:
            sleep:
              seconds: 5
        name: main
        ports:
        - containerPort: 8080
          name: ep-8080-tcp
          protocol: TCP
        readinessProbe:
          periodSeconds: 2
          tcpSocket:
            port: 8080
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 64Mi
---
apiVersion: v1
kind: Service
metadata:
  labels:
    component-name: orders
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: orders
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: orders-service
    organization-name: default
    project-name: default
  name: orders-1c168adb
  namespace: dp-default-default-development-f8e58905
spec:
  ports:
  - name: ep-8080-tcp
    port: 8080
    protocol: TCP
    targetPort: 8080
  selector:
    component-name: orders
    environment-name: development
    organization-name: default
    project-name: default
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    pavane.dev/api-class: default
  labels:
    component-name: orders
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: orders
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: orders-api-public-httproute-4228f0c7
    organization-name: default
    project-name: default
  name: orders-api-public-httproute-4228f0c7
  namespace: dp-default-default-development-f8e58905
spec:
  hostnames:
  - dev.openchoreoapis.localhost
  parentRefs:
  - name: gateway-external
    namespace: openchoreo-data-plane
  rules:
  - backendRefs:
    - name: orders-1c168adb
      port: 8080
    filters:
    - type: URLRewrite
      urlRewrite:
        path:
          replacePrefixMatch: /v1
          type: ReplacePrefixMatch
    matches:
    - path:
        type: PathPrefix
        value: /default/orders/v1
---
apiVersion: batch/v1
kind: CronJob
metadata:
  labels:
    component-name: report
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: report
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: report-cronjob
    organization-name: default
    project-name: default
  name: report-845e9183
  namespace: dp-default-default-development-f8e58905
spec:
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata:
      labels:
        component-name: report
        environment-name: development
        organization-name: default
        project-name: default
    spec:
      activeDeadlineSeconds: 300
      backoffLimit: 4
      template:
        metadata:
          labels:
            component-name: report
            environment-name: development
            organization-name: default
            project-name: default
        spec:
          automountServiceAccountToken: false
          containers:
          - command:
            - echo
            - the shop is open
            image: busybox:1.37
            name: main
            resources:
              limits:
                memory: 512Mi
              requests:
                cpu: 50m
                memory: 64Mi
          restartPolicy: Never
      ttlSecondsAfterFinished: 360
  schedule: 30 2 * * *
  suspend: false
  timeZone: Etc/UTC
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    component-name: stock
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: stock
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: stock-deployment
    organization-name: default
    project-name: default
  name: stock-08c4242b
  namespace: dp-default-default-development-f8e58905
spec:
  replicas: 1
  selector:
    matchLabels:
      component-name: stock
      environment-name: development
      organization-name: default
      project-name: default
  template:
    metadata:
      labels:
        component-name: stock
        environment-name: development
        organization-name: default
        project-name: default
    spec:
      automountServiceAccountToken: false
      containers:
      - image: valkey/valkey:8-alpine
        lifecycle:
          preStop:
            sleep:
              seconds: 5
        name: main
        ports:
        - containerPort: 6379
          name: ep-6379-tcp
          protocol: TCP
        readinessProbe:
          periodSeconds: 2
          tcpSocket:
            port: 6379
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 64Mi
---
apiVersion: v1
kind: Service
metadata:
  labels:
    component-name: stock
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: stock
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: stock-service
    organization-name: default
    project-name: default
  name: stock-08c4242b
  namespace: dp-default-default-development-f8e58905
spec:
  ports:
  - name: ep-6379-tcp
    port: 6379
    protocol: TCP
    targetPort: 6379
  selector:
    component-name: stock
    environment-name: development
    organization-name: default
    project-name: default
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    component-name: storefront
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: storefront
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: storefront-deployment
    organization-name: default
    project-name: default
  name: storefront-032778fa
  namespace: dp-default-default-development-f8e58905
spec:
  replicas: 1
  selector:
    matchLabels:
      component-name: storefront
      environment-name: development
      organization-name: default
      project-name: default
  template:
    metadata:
      labels:
        component-name: storefront
        environment-name: development
        organization-name: default
        project-name: default
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: ORDERS_URL
          value: http://orders-1c168adb:8080/v1
        image: nginxinc/nginx-unprivileged:1.27
        lifecycle:
          preStop:
            sleep:
              seconds: 5
        name: main
        ports:
        - containerPort: 8080
          name: ep-8080-tcp
          protocol: TCP
        readinessProbe:
          periodSeconds: 2
          tcpSocket:
            port: 8080
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 64Mi
---
apiVersion: v1
kind: Service
metadata:
  labels:
    component-name: storefront
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: storefront
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: storefront-service
    organization-name: default
    project-name: default
  name: storefront-032778fa
  namespace: dp-default-default-development-f8e58905
spec:
  ports:
  - name: ep-8080-tcp
    port: 8080
    protocol: TCP
    targetPort: 8080
  selector:
    component-name: storefront
    environment-name: development
    organization-name: default
    project-name: default
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  labels:
    component-name: storefront
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: storefront
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: storefront-web-httproute-3a65d7f3
    organization-name: default
    project-name: default
  name: storefront-web-httproute-3a65d7f3
  namespace: dp-default-default-development-f8e58905
spec:
  hostnames:
  - storefront-development.choreoapps.localhost
  parentRefs:
  - name: gateway-external
    namespace: openchoreo-data-plane
  rules:
  - backendRefs:
    - name: storefront-032778fa
      port: 8080
    matches:
    - path:
        type: PathPrefix
        value: /
