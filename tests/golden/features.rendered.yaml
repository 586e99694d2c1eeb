apiVersion: v1
data:
  mode: fast
kind: ConfigMap
metadata:
  labels:
    belong-to: user-workloads
    component-name: tracked
    component-type: Service
    deployment-name: tracked-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: tracked-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: tracked-tracked-main-shared-b3bdcdeb-configmap
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: tracked-tracked-main-shared-b3bdcdeb
  namespace: dp-default-default-development-f8e58905
---
apiVersion: secrets-store.csi.x-k8s.io/v1
kind: SecretProviderClass
metadata:
  labels:
    belong-to: user-workloads
    component-name: tracked
    component-type: Service
    deployment-name: tracked-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: tracked-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: tracked-tracked-main-shared-b3bdcdeb-secretproviderclass
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: tracked-tracked-main-shared-b3bdcdeb
  namespace: dp-default-default-development-f8e58905
spec:
  parameters:
    objects: "[{\"objectName\":\"token\",\"secretKey\":\"value\",\"secretPath\":\"secret/data/token\"}]"
    roleName: choreo-secret-reader-role
    vaultAddress: http://choreo-dataplane-vault:8200
  provider: vault
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  annotations:
    pavane.dev/prune: disabled
    pavane.dev/wave: "-1"
  labels:
    belong-to: user-workloads
    component-name: tracked
    component-type: Service
    deployment-name: tracked-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: tracked-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: tracked-tracked-main-files-volume
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    pavane.dev/data-of: tracked
    project-name: default
  name: tracked-tracked-main-volume-files-80fefc6a
  namespace: dp-default-default-development-f8e58905
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    belong-to: user-workloads
    component-name: tracked
    component-type: Service
    deployment-name: tracked-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: tracked-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: tracked-tracked-main-deployment
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: tracked-tracked-main-0815b8e7
  namespace: dp-default-default-development-f8e58905
spec:
  replicas: 1
  selector:
    matchLabels:
      belong-to: user-workloads
      component-name: tracked
      component-type: Service
      deployment-name: tracked-development
      deployment-track-name: main
      environment-name: development
      managed-by: choreo-deployment-controller
      organization-name: default
      project-name: default
  strategy:
    type: Recreate
  template:
    metadata:
      annotations:
        pavane.dev/configuration: fddc21ac3727019e
      labels:
        belong-to: user-workloads
        component-name: tracked
        component-type: Service
        deployment-name: tracked-development
        deployment-track-name: main
        environment-name: development
        managed-by: choreo-deployment-controller
        organization-name: default
        project-name: default
    spec:
      containers:
      - env:
        - name: PAVANE_SECRET_BOOKS_PASSWORD_22854034
          valueFrom:
            secretKeyRef:
              key: password
              name: books-resource-506230a2-passwords
        - name: DATABASE_URL
          value: >-
            postgresql://app:$(PAVANE_SECRET_BOOKS_PASSWORD_22854034)@books-resource-506230a2:5432/app
        image: tracked:1
        name: main
        ports:
        - containerPort: 9090
          name: ep-9090-tcp
          protocol: TCP
        volumeMounts:
        - mountPath: /etc/shared/mode
          name: configmap-tracked-tracked-main-share-5bec373b
          readOnly: true
          subPath: mode
        - mountPath: /etc/shared/token
          name: csi-tracked-tracked-main-share-ad07497f
          readOnly: true
          subPath: token
        - mountPath: /files
          name: volume-files-96c73f64
      securityContext:
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
      volumes:
      - configMap:
          name: tracked-tracked-main-shared-b3bdcdeb
        name: configmap-tracked-tracked-main-share-5bec373b
      - csi:
          driver: secrets-store.csi.k8s.io
          readOnly: true
          volumeAttributes:
            secretProviderClass: tracked-tracked-main-shared-b3bdcdeb
        name: csi-tracked-tracked-main-share-ad07497f
      - name: volume-files-96c73f64
        persistentVolumeClaim:
          claimName: tracked-tracked-main-volume-files-80fefc6a
---
apiVersion: v1
kind: Service
metadata:
  labels:
    belong-to: user-workloads
    component-name: tracked
    component-type: Service
    deployment-name: tracked-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: tracked-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: tracked-tracked-main-service
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: tracked-tracked-main-0815b8e7
  namespace: dp-default-default-development-f8e58905
spec:
  ports:
  - name: ep-9090-tcp
    port: 9090
    protocol: TCP
    targetPort: 9090
  selector:
    belong-to: user-workloads
    component-name: tracked
    component-type: Service
    deployment-name: tracked-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    organization-name: default
    project-name: default
---
apiVersion: v1
data:
  mode: fast
kind: ConfigMap
metadata:
  annotations:
    pavane.dev/wave: "-1"
  labels:
    belong-to: user-workloads
    component-name: tracked
    component-type: Service
    deployment-name: tracked-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: tracked-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: tracked-tracked-main-pre-deploy-shared-7eeb1e8c-configmap
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: tracked-tracked-main-pre-deploy-shared-7eeb1e8c
  namespace: dp-default-default-development-f8e58905
---
apiVersion: secrets-store.csi.x-k8s.io/v1
kind: SecretProviderClass
metadata:
  annotations:
    pavane.dev/wave: "-1"
  labels:
    belong-to: user-workloads
    component-name: tracked
    component-type: Service
    deployment-name: tracked-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: tracked-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: tracked-tracked-main-pre-deploy-shared-7eeb1e8c-secret-a918ad57
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: tracked-tracked-main-pre-deploy-shared-7eeb1e8c
  namespace: dp-default-default-development-f8e58905
spec:
  parameters:
    objects: "[{\"objectName\":\"token\",\"secretKey\":\"value\",\"secretPath\":\"secret/data/token\"}]"
    roleName: choreo-secret-reader-role
    vaultAddress: http://choreo-dataplane-vault:8200
  provider: vault
---
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    pavane.dev/once: "true"
    pavane.dev/wave: "-1"
  labels:
    belong-to: user-workloads
    component-name: tracked
    component-type: Service
    deployment-name: tracked-development
    deployment-track-name: main
    environment-name: development
    managed-by: choreo-deployment-controller
    openchoreo.dev/deployment-name: tracked-development
    openchoreo.dev/deployment-namespace: default
    openchoreo.dev/deployment-resource-id: tracked-tracked-main-pre-deploy-job
    openchoreo.dev/managed-by: deployment-controller
    organization-name: default
    project-name: default
  name: tracked-tracked-main-pre-de-books-fd659089
  namespace: dp-default-default-development-f8e58905
spec:
  activeDeadlineSeconds: 600
  backoffLimit: 0
  template:
    metadata:
      annotations:
        pavane.dev/configuration: 091518ac1543085e
      labels:
        belong-to: user-workloads
        component-name: tracked
        component-type: Service
        deployment-name: tracked-development
        deployment-track-name: main
        managed-by: choreo-deployment-controller
        organization-name: default
        project-name: default
    spec:
      affinity:
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  belong-to: user-workloads
                  component-name: tracked
                  component-type: Service
                  deployment-name: tracked-development
                  deployment-track-name: main
                  environment-name: development
                  managed-by: choreo-deployment-controller
                  organization-name: default
                  project-name: default
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
      - command:
        - migrate
        env:
        - name: PAVANE_SECRET_BOOKS_PASSWORD_22854034
          valueFrom:
            secretKeyRef:
              key: password
              name: books-resource-506230a2-passwords
        - name: DATABASE_URL
          value: >-
            postgresql://app:$(PAVANE_SECRET_BOOKS_PASSWORD_22854034)@books-resource-506230a2:5432/app
        image: tracked:1
        name: main
        volumeMounts:
        - mountPath: /etc/shared/mode
          name: configmap-tracked-tracked-main-pre-d-49ee741f
          readOnly: true
          subPath: mode
        - mountPath: /etc/shared/token
          name: csi-tracked-tracked-main-pre-d-ad15ff91
          readOnly: true
          subPath: token
        - mountPath: /files
          name: volume-files-96c73f64
      restartPolicy: Never
      securityContext:
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
      volumes:
      - configMap:
          name: tracked-tracked-main-pre-deploy-shared-7eeb1e8c
        name: configmap-tracked-tracked-main-pre-d-49ee741f
      - csi:
          driver: secrets-store.csi.k8s.io
          readOnly: true
          volumeAttributes:
            secretProviderClass: tracked-tracked-main-pre-deploy-shared-7eeb1e8c
        name: csi-tracked-tracked-main-pre-d-ad15ff91
      - name: volume-files-96c73f64
        persistentVolumeClaim:
          claimName: tracked-tracked-main-volume-files-80fefc6a
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata:
  labels:
    component-name: tracked
    deployment-name: tracked-development
    deployment-track-name: main
    endpoint-name: api
    environment-name: development
    openchoreo.dev/endpoint-name: tracked-development-api-f4a222a0
    openchoreo.dev/endpoint-namespace: default
    openchoreo.dev/endpoint-resource-id: gateway-internal-tracked-development-api-f4a222a0-0f0acf71
    openchoreo.dev/managed-by: endpoint-controller
    organization-name: default
    project-name: default
  name: gateway-internal-tracked-development-api-f4a222a0-0f0acf71
  namespace: dp-default-default-development-f8e58905
spec:
  hostnames:
  - tracked-dev.openchoreoapis.internal
  parentRefs:
  - name: gateway-internal
    namespace: openchoreo-data-plane
  rules:
  - backendRefs:
    - name: tracked-tracked-main-0815b8e7
      port: 9090
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  annotations:
    pavane.dev/prune: disabled
  labels:
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: books-development-resource-2bbc531d
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: data
    organization-name: default
    pavane.dev/data-of: books
    project-name: default
    resource-name: books
  name: books-resource-506230a2
  namespace: dp-default-default-development-f8e58905
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 2Gi
---
apiVersion: v1
kind: Service
metadata:
  labels:
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: books-development-resource-2bbc531d
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: service
    organization-name: default
    project-name: default
    resource-name: books
  name: books-resource-506230a2
  namespace: dp-default-default-development-f8e58905
spec:
  ports:
  - name: postgres
    port: 5432
  selector:
    environment-name: development
    organization-name: default
    project-name: default
    resource-name: books
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: books-development-resource-2bbc531d
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: server
    organization-name: default
    project-name: default
    resource-name: books
  name: books-resource-506230a2
  namespace: dp-default-default-development-f8e58905
spec:
  minReadySeconds: 5
  replicas: 1
  selector:
    matchLabels:
      environment-name: development
      organization-name: default
      project-name: default
      resource-name: books
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        environment-name: development
        organization-name: default
        project-name: default
        resource-name: books
    spec:
      automountServiceAccountToken: false
      containers:
      - command:
        - sh
        - -ec
        - |
          if [ ! -d /data/postgres ]; then
            rm -rf /data/new
            printf %s "$PASSWORD" >/tmp/password
            initdb -D /data/new -U app -A scram-sha-256 -E UTF8 --pwfile /tmp/password
            echo 'CREATE DATABASE app' | postgres --single -D /data/new postgres
            echo 'host all all all scram-sha-256' >>/data/new/pg_hba.conf
            mv /data/new /data/postgres
          fi
          chmod 700 /data/postgres
          exec postgres -D /data/postgres -h '*' -k /tmp
        env:
        - name: PASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: books-resource-506230a2-passwords
        image: docker.io/library/postgres:17-trixie
        name: main
        readinessProbe:
          exec:
            command:
            - pg_isready
            - -h
            - /tmp
            - -U
            - app
          periodSeconds: 2
          timeoutSeconds: 5
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /data
          name: data
        - mountPath: /dev/shm
          name: shm
      securityContext:
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 999
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile:
          type: RuntimeDefault
      volumes:
      - name: data
        persistentVolumeClaim:
          claimName: books-resource-506230a2
      - emptyDir:
          medium: Memory
        name: shm
---
apiVersion: v1
kind: Secret
metadata:
  annotations:
    pavane.dev/generated-keys: password
    pavane.dev/prune: disabled
  labels:
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: books-development-resource-2bbc531d
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: pavane-passwords
    organization-name: default
    pavane.dev/data-of: books
    project-name: default
    resource-name: books
  name: books-resource-506230a2-passwords
  namespace: dp-default-default-development-f8e58905
---
apiVersion: v1
data:
  mode: fast
kind: ConfigMap
metadata:
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-shared-08aba6e9-configmap
    organization-name: default
    project-name: default
  name: bound-shared-08aba6e9
  namespace: dp-default-default-development-f8e58905
---
apiVersion: secrets-store.csi.x-k8s.io/v1
kind: SecretProviderClass
metadata:
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-shared-08aba6e9-secretproviderclass
    organization-name: default
    project-name: default
  name: bound-shared-08aba6e9
  namespace: dp-default-default-development-f8e58905
spec:
  parameters:
    objects: "[{\"objectName\":\"token\",\"secretKey\":\"value\",\"secretPath\":\"secret/data/token\"}]"
    roleName: choreo-secret-reader-role
    vaultAddress: http://choreo-dataplane-vault:8200
  provider: vault
  secretObjects:
  - data:
    - key: token
      objectName: token
    secretName: bound-shared-08aba6e9
    type: Opaque
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-deployment
    organization-name: default
    project-name: default
  name: bound-5e1cf428
  namespace: dp-default-default-development-f8e58905
spec:
  selector:
    matchLabels:
      component-name: bound
      environment-name: development
      organization-name: default
      project-name: default
  template:
    metadata:
      annotations:
        pavane.dev/configuration: 3ded8a0592298730
      labels:
        component-name: bound
        environment-name: development
        organization-name: default
        project-name: default
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: PAVANE_SECRET_BOOKS_PASSWORD_22854034
          valueFrom:
            secretKeyRef:
              key: password
              name: books-resource-506230a2-passwords
        - name: MODE
          valueFrom:
            configMapKeyRef:
              key: mode
              name: bound-shared-08aba6e9
        - name: TOKEN
          valueFrom:
            secretKeyRef:
              key: token
              name: bound-shared-08aba6e9
        - name: DATABASE_URL
          value: >-
            postgresql://app:$(PAVANE_SECRET_BOOKS_PASSWORD_22854034)@books-resource-506230a2:5432/app
        image: registry.localhost/default-bound:1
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
            cpu: "2"
            memory: 64Mi
        volumeMounts:
        - mountPath: /mnt/secrets/bound-shared-08aba6e9
          name: csi-bound-shared-08aba6e9-9c1d7524
          readOnly: true
      - env:
        - name: PAVANE_SECRET_BOOKS_PASSWORD_22854034
          valueFrom:
            secretKeyRef:
              key: password
              name: books-resource-506230a2-passwords
        - name: DATABASE_URL
          value: >-
            postgresql://app:$(PAVANE_SECRET_BOOKS_PASSWORD_22854034)@books-resource-506230a2:5432/app
        image: proxy:1
        name: proxy
        resources:
          limits:
            memory: 32Mi
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            component-name: bound
            environment-name: development
            organization-name: default
            project-name: default
        maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - csi:
          driver: secrets-store.csi.k8s.io
          readOnly: true
          volumeAttributes:
            secretProviderClass: bound-shared-08aba6e9
        name: csi-bound-shared-08aba6e9-9c1d7524
---
apiVersion: v1
kind: Service
metadata:
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-service
    organization-name: default
    project-name: default
  name: bound-5e1cf428
  namespace: dp-default-default-development-f8e58905
spec:
  ports:
  - name: ep-8080-tcp
    port: 8080
    protocol: TCP
    targetPort: 8080
  selector:
    component-name: bound
    environment-name: development
    organization-name: default
    project-name: default
---
apiVersion: v1
kind: Service
metadata:
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-bound-alias
    organization-name: default
    project-name: default
  name: bound
  namespace: dp-default-default-development-f8e58905
spec:
  clusterIP: None
  selector:
    component-name: bound
    environment-name: development
    organization-name: default
    project-name: default
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-autoscaler
    organization-name: default
    project-name: default
  name: bound-5e1cf428
  namespace: dp-default-default-development-f8e58905
spec:
  maxReplicas: 4
  metrics:
  - resource:
      name: cpu
      target:
        averageUtilization: 80
        type: Utilization
    type: Resource
  minReplicas: 2
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: bound-5e1cf428
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-disruptionbudget
    organization-name: default
    project-name: default
  name: bound-5e1cf428
  namespace: dp-default-default-development-f8e58905
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      component-name: bound
      environment-name: development
      organization-name: default
      project-name: default
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: v1
data:
  mode: fast
kind: ConfigMap
metadata:
  annotations:
    pavane.dev/wave: "-1"
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-pre-deploy-shared-66f7a09e-configmap
    organization-name: default
    project-name: default
  name: bound-pre-deploy-shared-66f7a09e
  namespace: dp-default-default-development-f8e58905
---
apiVersion: secrets-store.csi.x-k8s.io/v1
kind: SecretProviderClass
metadata:
  annotations:
    pavane.dev/wave: "-1"
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-pre-deploy-shared-66f7a09e-secretproviderclass
    organization-name: default
    project-name: default
  name: bound-pre-deploy-shared-66f7a09e
  namespace: dp-default-default-development-f8e58905
spec:
  parameters:
    objects: "[{\"objectName\":\"token\",\"secretKey\":\"value\",\"secretPath\":\"secret/data/token\"}]"
    roleName: choreo-secret-reader-role
    vaultAddress: http://choreo-dataplane-vault:8200
  provider: vault
  secretObjects:
  - data:
    - key: token
      objectName: token
    secretName: bound-pre-deploy-shared-66f7a09e
    type: Opaque
---
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    pavane.dev/once: "true"
    pavane.dev/wave: "-1"
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-pre-deploy-job
    organization-name: default
    project-name: default
  name: bound-pre-deploy-5f22b8ff-2-books-348bd329
  namespace: dp-default-default-development-f8e58905
spec:
  activeDeadlineSeconds: 600
  backoffLimit: 0
  template:
    metadata:
      annotations:
        pavane.dev/configuration: 7d879817ed7dde8d
      labels:
        component-name: bound
        organization-name: default
        project-name: default
    spec:
      automountServiceAccountToken: false
      containers:
      - command:
        - migrate
        env:
        - name: PAVANE_SECRET_BOOKS_PASSWORD_22854034
          valueFrom:
            secretKeyRef:
              key: password
              name: books-resource-506230a2-passwords
        - name: MODE
          valueFrom:
            configMapKeyRef:
              key: mode
              name: bound-pre-deploy-shared-66f7a09e
        - name: TOKEN
          valueFrom:
            secretKeyRef:
              key: token
              name: bound-pre-deploy-shared-66f7a09e
        - name: DATABASE_URL
          value: >-
            postgresql://app:$(PAVANE_SECRET_BOOKS_PASSWORD_22854034)@books-resource-506230a2:5432/app
        image: registry.localhost/default-bound:1
        name: main
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: "2"
            memory: 64Mi
        volumeMounts:
        - mountPath: /mnt/secrets/bound-pre-deploy-shared-66f7a09e
          name: csi-bound-pre-deploy-shared-66-e7c61031
          readOnly: true
      initContainers:
      - env:
        - name: PAVANE_SECRET_BOOKS_PASSWORD_22854034
          valueFrom:
            secretKeyRef:
              key: password
              name: books-resource-506230a2-passwords
        - name: DATABASE_URL
          value: >-
            postgresql://app:$(PAVANE_SECRET_BOOKS_PASSWORD_22854034)@books-resource-506230a2:5432/app
        image: proxy:1
        name: proxy
        resources:
          limits:
            memory: 32Mi
        restartPolicy: Always
      restartPolicy: Never
      volumes:
      - csi:
          driver: secrets-store.csi.k8s.io
          readOnly: true
          volumeAttributes:
            secretProviderClass: bound-pre-deploy-shared-66f7a09e
        name: csi-bound-pre-deploy-shared-66-e7c61031
---
apiVersion: v1
data:
  mode: fast
kind: ConfigMap
metadata:
  annotations:
    pavane.dev/wave: "1"
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-post-deploy-shared-fcd92315-configmap
    organization-name: default
    project-name: default
  name: bound-post-deploy-shared-fcd92315
  namespace: dp-default-default-development-f8e58905
---
apiVersion: secrets-store.csi.x-k8s.io/v1
kind: SecretProviderClass
metadata:
  annotations:
    pavane.dev/wave: "1"
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-post-deploy-shared-fcd92315-secretproviderclass
    organization-name: default
    project-name: default
  name: bound-post-deploy-shared-fcd92315
  namespace: dp-default-default-development-f8e58905
spec:
  parameters:
    objects: "[{\"objectName\":\"token\",\"secretKey\":\"value\",\"secretPath\":\"secret/data/token\"}]"
    roleName: choreo-secret-reader-role
    vaultAddress: http://choreo-dataplane-vault:8200
  provider: vault
  secretObjects:
  - data:
    - key: token
      objectName: token
    secretName: bound-post-deploy-shared-fcd92315
    type: Opaque
---
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    pavane.dev/once: "true"
    pavane.dev/wave: "1"
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-post-deploy-job
    organization-name: default
    project-name: default
  name: bound-post-deploy-c1c4587a--books-5178ab71
  namespace: dp-default-default-development-f8e58905
spec:
  activeDeadlineSeconds: 600
  backoffLimit: 0
  template:
    metadata:
      annotations:
        pavane.dev/configuration: 7bda9287c72caf55
      labels:
        component-name: bound
        organization-name: default
        project-name: default
    spec:
      automountServiceAccountToken: false
      containers:
      - command:
        - warm
        env:
        - name: PAVANE_SECRET_BOOKS_PASSWORD_22854034
          valueFrom:
            secretKeyRef:
              key: password
              name: books-resource-506230a2-passwords
        - name: MODE
          valueFrom:
            configMapKeyRef:
              key: mode
              name: bound-post-deploy-shared-fcd92315
        - name: TOKEN
          valueFrom:
            secretKeyRef:
              key: token
              name: bound-post-deploy-shared-fcd92315
        - name: DATABASE_URL
          value: >-
            postgresql://app:$(PAVANE_SECRET_BOOKS_PASSWORD_22854034)@books-resource-506230a2:5432/app
        image: registry.localhost/default-bound:1
        name: main
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: "2"
            memory: 64Mi
        volumeMounts:
        - mountPath: /mnt/secrets/bound-post-deploy-shared-fcd92315
          name: csi-bound-post-deploy-shared-f-0f383002
          readOnly: true
      initContainers:
      - env:
        - name: PAVANE_SECRET_BOOKS_PASSWORD_22854034
          valueFrom:
            secretKeyRef:
              key: password
              name: books-resource-506230a2-passwords
        - name: DATABASE_URL
          value: >-
            postgresql://app:$(PAVANE_SECRET_BOOKS_PASSWORD_22854034)@books-resource-506230a2:5432/app
        image: proxy:1
        name: proxy
        resources:
          limits:
            memory: 32Mi
        restartPolicy: Always
      restartPolicy: Never
      volumes:
      - csi:
          driver: secrets-store.csi.k8s.io
          readOnly: true
          volumeAttributes:
            secretProviderClass: bound-post-deploy-shared-fcd92315
        name: csi-bound-post-deploy-shared-f-0f383002
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata:
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-api-organization-7e53980d
    organization-name: default
    project-name: default
  name: bound-api-organization-7e53980d
  namespace: dp-default-default-development-f8e58905
spec:
  jwt:
    providers:
    - issuer: https://id.example
      name: default
      remoteJWKS:
        uri: https://id.example/keys
  mergeType: StrategicMerge
  targetRefs:
  - group: gateway.networking.k8s.io
    kind: HTTPRoute
    name: bound-api-organization-httproute-21029e01
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    pavane.dev/api-class: signed-in
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-api-organization-httproute-21029e01
    organization-name: default
    project-name: default
  name: bound-api-organization-httproute-21029e01
  namespace: dp-default-default-development-f8e58905
spec:
  hostnames:
  - dev.openchoreoapis.internal
  parentRefs:
  - name: gateway-internal
    namespace: openchoreo-data-plane
  rules:
  - backendRefs:
    - name: bound-5e1cf428
      port: 8080
    filters:
    - type: URLRewrite
      urlRewrite:
        path:
          replacePrefixMatch: /
          type: ReplacePrefixMatch
    matches:
    - path:
        type: PathPrefix
        value: /default/bound
    timeouts:
      request: 60s
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata:
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-api-public-28016392
    organization-name: default
    project-name: default
  name: bound-api-public-28016392
  namespace: dp-default-default-development-f8e58905
spec:
  jwt:
    providers:
    - issuer: https://id.example
      name: default
      remoteJWKS:
        uri: https://id.example/keys
  mergeType: StrategicMerge
  targetRefs:
  - group: gateway.networking.k8s.io
    kind: HTTPRoute
    name: bound-api-public-httproute-e7eb6d6a
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata:
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-api-public-btp-182e1985
    organization-name: default
    project-name: default
  name: bound-api-public-btp-182e1985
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
    name: bound-api-public-httproute-e7eb6d6a
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    pavane.dev/api-class: signed-in
  labels:
    component-name: bound
    environment-name: development
    openchoreo.dev/managed-by: release-controller
    openchoreo.dev/release-name: bound
    openchoreo.dev/release-namespace: default
    openchoreo.dev/release-resource-id: bound-api-public-httproute-e7eb6d6a
    organization-name: default
    project-name: default
  name: bound-api-public-httproute-e7eb6d6a
  namespace: dp-default-default-development-f8e58905
spec:
  hostnames:
  - dev.openchoreoapis.localhost
  parentRefs:
  - name: gateway-external
    namespace: openchoreo-data-plane
  rules:
  - backendRefs:
    - name: bound-5e1cf428
      port: 8080
    filters:
    - type: URLRewrite
      urlRewrite:
        path:
          replacePrefixMatch: /
          type: ReplacePrefixMatch
    matches:
    - path:
        type: PathPrefix
        value: /default/bound
    timeouts:
      request: 60s
