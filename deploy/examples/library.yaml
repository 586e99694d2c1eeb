# A library in the track flow: a service with configuration and autoscaling, a web application, and a task.
apiVersion: openchoreo.dev/v1alpha1
kind: ConfigurationGroup
metadata: { name: lending }
spec:
  configurations:
    - key: loan-days
      values: [{ value: "21" }, { environment: development, value: "1" }]
    - key: database-password
      values: [{ vaultKey: secret/data/library/database }]
---
apiVersion: openchoreo.dev/v1alpha1
kind: Component
metadata: { name: catalogue }
spec: { owner: { projectName: default }, type: Service }
---
apiVersion: openchoreo.dev/v1alpha1
kind: DeploymentTrack
metadata:
  name: catalogue-main
  labels: { openchoreo.dev/project: default, openchoreo.dev/component: catalogue, openchoreo.dev/name: main }
spec: {}
---
apiVersion: openchoreo.dev/v1alpha1
kind: DeployableArtifact
metadata:
  name: catalogue-1
  labels: { openchoreo.dev/project: default, openchoreo.dev/component: catalogue, openchoreo.dev/deployment-track: main }
spec:
  targetArtifact:
    fromImageRef: { image: traefik/whoami, tag: v1.11 }
  configuration:
    application:
      args: [--port, "8080"]
      envFrom: [{ configurationGroupRef: { name: lending } }]
      resourceLimits: { cpu: 500m, memory: 128Mi }
      probes:
        readinessProbe: { httpGet: { path: /health, port: 8080 } }
      scaling:
        hpa: { minReplicas: 1, maxReplicas: 4, cpuThreshold: 70 }
    endpointTemplates:
      - metadata: { name: books }
        spec:
          type: REST
          backendRef: { type: componentRef, basePath: /books, componentRef: { port: 8080 } }
          networkVisibilities:
            organization: { enable: true }
            public:
              enable: true
              policies:
                - name: fair-use
                  type: rate-limit
                  policySpec:
                    rateLimit: { apiLevel: { requestLimit: 100, timeUnit: minute } }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Deployment
metadata:
  name: catalogue-development
  labels:
    openchoreo.dev/project: default
    openchoreo.dev/component: catalogue
    openchoreo.dev/deployment-track: main
    openchoreo.dev/environment: development
spec:
  deploymentArtifactRef: catalogue-1
  configurationOverrides:
    application:
      env: [{ key: LOG_LEVEL, value: debug }]
---
apiVersion: openchoreo.dev/v1alpha1
kind: Component
metadata: { name: reading-room }
spec: { owner: { projectName: default }, type: WebApplication }
---
apiVersion: openchoreo.dev/v1alpha1
kind: DeploymentTrack
metadata:
  name: reading-room-main
  labels: { openchoreo.dev/project: default, openchoreo.dev/component: reading-room, openchoreo.dev/name: main }
spec: {}
---
apiVersion: openchoreo.dev/v1alpha1
kind: DeployableArtifact
metadata:
  name: reading-room-1
  labels: { openchoreo.dev/project: default, openchoreo.dev/component: reading-room, openchoreo.dev/deployment-track: main }
spec:
  targetArtifact:
    fromImageRef: { image: "nginxinc/nginx-unprivileged:1.27" }
  configuration:
    application:
      fileMounts: [{ mountPath: /usr/share/nginx/html/index.html, value: "<h1>The reading room</h1>" }]
    endpointTemplates:
      - metadata: { name: web }
        spec:
          type: HTTP
          backendRef: { type: componentRef, componentRef: { port: 8080 } }
          networkVisibilities: { public: { enable: true } }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Deployment
metadata:
  name: reading-room-development
  labels:
    openchoreo.dev/project: default
    openchoreo.dev/component: reading-room
    openchoreo.dev/deployment-track: main
    openchoreo.dev/environment: development
spec: { deploymentArtifactRef: reading-room-1 }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Component
metadata: { name: reminders }
spec: { owner: { projectName: default }, type: ScheduledTask }
---
apiVersion: openchoreo.dev/v1alpha1
kind: DeploymentTrack
metadata:
  name: reminders-main
  labels: { openchoreo.dev/project: default, openchoreo.dev/component: reminders, openchoreo.dev/name: main }
spec: {}
---
apiVersion: openchoreo.dev/v1alpha1
kind: DeployableArtifact
metadata:
  name: reminders-1
  labels: { openchoreo.dev/project: default, openchoreo.dev/component: reminders, openchoreo.dev/deployment-track: main }
spec:
  targetArtifact:
    fromImageRef: { image: "busybox:1.37" }
  configuration:
    application:
      args: [echo, "please bring it back"]
      task:
        schedule: { cron: "0 8 * * 1-5", timezone: Europe/Lisbon }
---
apiVersion: openchoreo.dev/v1alpha1
kind: Deployment
metadata:
  name: reminders-development
  labels:
    openchoreo.dev/project: default
    openchoreo.dev/component: reminders
    openchoreo.dev/deployment-track: main
    openchoreo.dev/environment: development
spec: { deploymentArtifactRef: reminders-1 }
