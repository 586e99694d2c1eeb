apiVersion: v1
data:
  loan-days: "1"
kind: ConfigMap
metadata:
  labels:
    belong-to: user-workloads
    component-name: catalogue
    component-type: Service
    deployment-name: catalogue-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: catalogue-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: catalogue-catalogue-main-lending-496957f8-configmap
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: catalogue-catalogue-main-lending-496957f8
  namespace: dp-default-default-development-f8e58905
---
apiVersion: secrets-store.csi.x-k8s.io/v1
kind: SecretProviderClass
metadata:
  labels:
    belong-to: user-workloads
    component-name: catalogue
    component-type: Service
    deployment-name: catalogue-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: catalogue-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: catalogue-catalogue-main-lending-496957f8-secretproviderclass
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: catalogue-catalogue-main-lending-496957f8
  namespace: dp-default-default-development-f8e58905
spec:
  parameters:
    objects: "[{\"objectName\":\"database-password\",\"secretKey\":\"value\",\"secretPath\":\"secret/data/library/database\"}]"
    roleName: choreo-secret-reader-role
    vaultAddress: http://choreo-dataplane-vault:8200
  provider: vault
  secretObjects:
  - data:
    - key: database-password
      objectName: database-password
    secretName: catalogue-catalogue-main-lending-496957f8
    type: Opaque
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    belong-to: user-workloads
    component-name: catalogue
    component-type: Service
    deployment-name: catalogue-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: catalogue-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: catalogue-catalogue-main-deployment
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: catalogue-catalogue-main-8735ca87
  namespace: dp-default-default-development-f8e58905
spec:
  selector:
    matchLabels:
      belong-to: user-workloads
      component-name: catalogue
      component-type: Service
      deployment-name: catalogue-development
      deployment-track-name: main
      environment-name: development
      managed-by: choreo-deployment-controller
      organization-name: default
      project-name: default
  template:
    metadata:
      annotations:
        pavane.dev/configuration: 6f849b9b19b41ae7
      labels:
        belong-to: user-workloads
        component-name: catalogue
        component-type: Service
        deployment-name: catalogue-development
        deployment-track-name: main
        environment-name: development
        managed-by: choreo-deployment-controller
        organization-name: default
        project-name: default
    spec:
      containers:
      - args:
        - --port
        - "8080"
        env:
        - name: LOAN_DAYS
          valueFrom:
            configMapKeyRef:
              key: loan-days
              name: catalogue-catalogue-main-lending-496957f8
        - name: DATABASE_PASSWORD
          valueFrom:
            secretKeyRef:
              key: database-password
              name: catalogue-catalogue-main-lending-496957f8
        - name: LOG_LEVEL
          value: debug
        image: traefik/whoami:v1.11
        name: main
        ports:
        - containerPort: 8080
          name: ep-8080-tcp
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /health
            port: 8080
        resources:
          limits:
            cpu: 500m
            memory: 128Mi
        volumeMounts:
        - mountPath: /mnt/secrets/catalogue-catalogue-main-lending-496957f8
          name: csi-catalogue-catalogue-main-l-595848a7
          readOnly: true
      volumes:
      - csi:
          driver: secrets-store.csi.k8s.io
          readOnly: true
          volumeAttributes:
            secretProviderClass: catalogue-catalogue-main-lending-496957f8
        name: csi-catalogue-catalogue-main-l-595848a7
---
apiVersion: v1
kind: Service
metadata:
  labels:
    belong-to: user-workloads
    component-name: catalogue
    component-type: Service
    deployment-name: catalogue-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: catalogue-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: catalogue-catalogue-main-service
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: catalogue-catalogue-main-8735ca87
  namespace: dp-default-default-development-f8e58905
spec:
  ports:
  - name: ep-8080-tcp
    port: 8080
    protocol: TCP
    targetPort: 8080
  selector:
    belong-to: user-workloads
    component-name: catalogue
    component-type: Service
    deployment-name: catalogue-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    organization-name: default
    project-name: default
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  labels:
    belong-to: user-workloads
    component-name: catalogue
    component-type: Service
    deployment-name: catalogue-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: catalogue-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: catalogue-catalogue-main-autoscaler
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: catalogue-catalogue-main-8735ca87
  namespace: dp-default-default-development-f8e58905
spec:
  maxReplicas: 4
  metrics:
  - resource:
      name: cpu
      target:
        averageUtilization: 70
        type: Utilization
    type: Resource
  minReplicas: 1
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: catalogue-catalogue-main-8735ca87
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    belong-to: user-workloads
    component-name: catalogue
    component-type: Service
    deployment-name: catalogue-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: catalogue-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: catalogue-catalogue-main-disruptionbudget
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: catalogue-catalogue-main-8735ca87
  namespace: dp-default-default-development-f8e58905
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      belong-to: user-workloads
      component-name: catalogue
      component-type: Service
      deployment-name: catalogue-development
      deployment-track-name: main
      environment-name: development
      managed-by: choreo-deployment-controller
      organization-name: default
      project-name: default
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: v1
data:
  usr-share-nginx-html-index-html-84273e12: <h1>The reading room</h1>
kind: ConfigMap
metadata:
  labels:
    belong-to: user-workloads
    component-name: reading-room
    component-type: WebApplication
    deployment-name: reading-room-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: reading-room-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: reading-room-reading-room-main-files-0d412100-configmap
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: reading-room-reading-room-main-files-0d412100
  namespace: dp-default-default-development-f8e58905
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    belong-to: user-workloads
    component-name: reading-room
    component-type: WebApplication
    deployment-name: reading-room-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: reading-room-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: reading-room-reading-room-main-deployment
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: reading-room-reading-room-main-b3a74cdd
  namespace: dp-default-default-development-f8e58905
spec:
  replicas: 1
  selector:
    matchLabels:
      belong-to: user-workloads
      component-name: reading-room
      component-type: WebApplication
      deployment-name: reading-room-development
      deployment-track-name: main
      environment-name: development
      managed-by: choreo-deployment-controller
      organization-name: default
      project-name: default
  template:
    metadata:
      annotations:
        pavane.dev/configuration: 87fe4c28ab235339
      labels:
        belong-to: user-workloads
        component-name: reading-room
        component-type: WebApplication
        deployment-name: reading-room-development
        deployment-track-name: main
        environment-name: development
        managed-by: choreo-deployment-controller
        organization-name: default
        project-name: default
    spec:
      containers:
      - image: nginxinc/nginx-unprivileged:1.27
        name: main
        ports:
        - containerPort: 8080
          name: ep-8080-tcp
          protocol: TCP
        volumeMounts:
        - mountPath: /usr/share/nginx/html/index.html
          name: configmap-reading-room-reading-room--5bc9de80
          readOnly: true
          subPath: usr-share-nginx-html-index-html-84273e12
      volumes:
      - configMap:
          name: reading-room-reading-room-main-files-0d412100
        name: configmap-reading-room-reading-room--5bc9de80
---
apiVersion: v1
kind: Service
metadata:
  labels:
    belong-to: user-workloads
    component-name: reading-room
    component-type: WebApplication
    deployment-name: reading-room-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: reading-room-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: reading-room-reading-room-main-service
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: reading-room-reading-room-main-b3a74cdd
  namespace: dp-default-default-development-f8e58905
spec:
  ports:
  - name: ep-8080-tcp
    port: 8080
    protocol: TCP
    targetPort: 8080
  selector:
    belong-to: user-workloads
    component-name: reading-room
    component-type: WebApplication
    deployment-name: reading-room-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    organization-name: default
    project-name: default
---
apiVersion: batch/v1
kind: CronJob
metadata:
  labels:
    belong-to: user-workloads
    component-name: reminders
    component-type: ScheduledTask
    deployment-name: reminders-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: reminders-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: reminders-reminders-main-cronjob
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: reminders-reminders-main-76761b00
  namespace: dp-default-default-development-f8e58905
spec:
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata:
      labels:
        belong-to: user-workloads
        component-name: reminders
        component-type: ScheduledTask
        deployment-name: reminders-development
        deployment-track-name: main
        environment-name: development
        managed-by: choreo-deployment-controller
        organization-name: default
        project-name: default
    spec:
      activeDeadlineSeconds: 300
      backoffLimit: 4
      template:
        metadata:
          labels:
            belong-to: user-workloads
            component-name: reminders
            component-type: ScheduledTask
            deployment-name: reminders-development
            deployment-track-name: main
            environment-name: development
            managed-by: choreo-deployment-controller
            organization-name: default
            project-name: default
        spec:
          containers:
          - args:
            - echo
            - please bring it back
            image: busybox:1.37
            name: main
          restartPolicy: Never
      ttlSecondsAfterFinished: 360
  schedule: 0 8 * * 1-5
  suspend: false
  timeZone: Europe/Lisbon
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  labels:
    component-name: catalogue
    deployment-name: catalogue-development
    deployment-track-name: main
    endpoint-name: books
    environment-name: development
    openchoreo.dev/endpoint-name: catalogue-development-books-3e7284ab
    openchoreo.dev/endpoint-namespace: default
    openchoreo.dev/endpoint-resource-id: gateway-internal-catalogue-development-books-3e7284ab-a8b31dbb
    openchoreo.dev/managed-by: endpoint-controller
    organization-name: default
    project-name: default
  name: gateway-internal-catalogue-development-books-3e7284ab-a8b31dbb
  namespace: dp-default-default-development-f8e58905
spec:
  hostnames:
  - dev.openchoreoapis.internal
  parentRefs:
  - name: gateway-internal
    namespace: openchoreo-data-plane
  rules:
  - backendRefs:
    - name: catalogue-catalogue-main-8735ca87
      port: 8080
    filters:
    - type: URLRewrite
      urlRewrite:
        path:
          replacePrefixMatch: /books
          type: ReplacePrefixMatch
    matches:
    - path:
        type: PathPrefix
        value: /default/catalogue/books
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata:
  labels:
    component-name: catalogue
    deployment-name: catalogue-development
    deployment-track-name: main
    endpoint-name: books
    environment-name: development
    openchoreo.dev/endpoint-name: catalogue-development-books-3e7284ab
    openchoreo.dev/endpoint-namespace: default
    openchoreo.dev/endpoint-resource-id: gateway-external-catalogue-development-books-3e7284ab--c9545050
    openchoreo.dev/managed-by: endpoint-controller
    organization-name: default
    project-name: default
  name: gateway-external-catalogue-development-books-3e7284ab-e3632b65
  namespace: dp-default-default-development-f8e58905
spec:
  mergeType: StrategicMerge
  rateLimit:
    local:
      rules:
      - limit:
          requests: 100
          unit: Minute
    type: Local
  targetRefs:
  - group: gateway.networking.k8s.io
    kind: HTTPRoute
    name: gateway-external-catalogue-development-books-3e7284ab-e3632b65
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  labels:
    component-name: catalogue
    deployment-name: catalogue-development
    deployment-track-name: main
    endpoint-name: books
    environment-name: development
    openchoreo.dev/endpoint-name: catalogue-development-books-3e7284ab
    openchoreo.dev/endpoint-namespace: default
    openchoreo.dev/endpoint-resource-id: gateway-external-catalogue-development-books-3e7284ab-e3632b65
    openchoreo.dev/managed-by: endpoint-controller
    organization-name: default
    project-name: default
  name: gateway-external-catalogue-development-books-3e7284ab-e3632b65
  namespace: dp-default-default-development-f8e58905
spec:
  hostnames:
  - dev.openchoreoapis.localhost
  parentRefs:
  - name: gateway-external
    namespace: openchoreo-data-plane
  rules:
  - backendRefs:
    - name: catalogue-catalogue-main-8735ca87
      port: 8080
    filters:
    - type: URLRewrite
      urlRewrite:
        path:
          replacePrefixMatch: /books
          type: ReplacePrefixMatch
    matches:
    - path:
        type: PathPrefix
        value: /default/catalogue/books
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  labels:
    component-name: reading-room
    deployment-name: reading-room-development
    deployment-track-name: main
    endpoint-name: web
    environment-name: development
    openchoreo.dev/endpoint-name: reading-room-development-web-5b523d38
    openchoreo.dev/endpoint-namespace: default
    openchoreo.dev/endpoint-resource-id: gateway-external-reading-room-development-web-5b523d38-8974bc92
    openchoreo.dev/managed-by: endpoint-controller
    organization-name: default
    project-name: default
  name: gateway-external-reading-room-development-web-5b523d38-8974bc92
  namespace: dp-default-default-development-f8e58905
spec:
  hostnames:
  - reading-room-development.choreoapps.localhost
  parentRefs:
  - name: gateway-external
    namespace: openchoreo-data-plane
  rules:
  - backendRefs:
    - name: reading-room-reading-room-main-b3a74cdd
      port: 8080
    matches:
    - path:
        type: PathPrefix
        value: /
