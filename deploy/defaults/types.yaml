# The types and the trait that every organization starts with.
apiVersion: v1
kind: List
items:
  - apiVersion: openchoreo.dev/v1alpha1
    kind: ComponentType
    metadata:
      name: stateful-service
      annotations: { openchoreo.dev/description: "A service whose pods each keep their name and their disk" }
    spec:
      workloadType: statefulset
      allowedTraits: &allowed [{ name: sidecar }]
      parameters:
        openAPIV3Schema:
          type: object
          additionalProperties: false
          properties:
            mountPath: { type: string, pattern: "^/", default: /data, description: Where each pod has its disk }
      environmentConfigs:
        openAPIV3Schema:
          type: object
          additionalProperties: false
          properties:
            replicas: { type: integer, minimum: 0, default: 1 }
            size: { type: string, pattern: "^[0-9]+[MGT]i$", default: 1Gi, description: "Each disk's size. It can't be changed once it runs" }
            storageClass: { type: string, description: "Default: the plane's" }
            cpu: &cpu { type: string, default: 50m, description: What each pod asks for }
            memory: &memory { type: string, default: 512Mi, description: The most that each pod may use }
      preRenderValidations:
        - rule: ${size(workload.endpoints) > 0}
          message: a stateful service needs an endpoint; add one to its Workload
      resources:
        - id: statefulset
          template:
            apiVersion: apps/v1
            kind: StatefulSet
            metadata:
              # Its pods' labels hold the name and a hash, in 63 characters.
              name: &name '${size(metadata.componentName) <= 50 ? metadata.componentName : "set-" + oc_hash(metadata.componentName)}'
            spec:
              serviceName: &peers ${oc_dns_label("pods", metadata.componentName)}
              replicas: ${environmentConfigs.replicas}
              # In order, a pod that never gets ready would not be replaced by a rollback.
              podManagementPolicy: Parallel
              selector: { matchLabels: "${metadata.podSelectors}" }
              template:
                metadata: { labels: "${metadata.podSelectors}" }
                spec:
                  automountServiceAccountToken: false
                  securityContext: { fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch }
                  containers:
                    - <<: &main
                        name: main
                        image: ${workload.container.image}
                        command: ${workload.container.?command.orValue(oc_omit())}
                        args: ${workload.container.?args.orValue(oc_omit())}
                        resources:
                          requests: { cpu: "${environmentConfigs.cpu}", memory: 64Mi }
                          limits: { memory: "${environmentConfigs.memory}" }
                      ports: '${workload.toServicePorts().map(p, {"containerPort": p.targetPort, "protocol": p.protocol})}'
                      readinessProbe: >-
                        ${workload.toServicePorts().filter(p, p.protocol == "TCP")
                          .map(p, {"tcpSocket": {"port": p.targetPort}, "periodSeconds": 2})[?0].orValue(oc_omit())}
                      lifecycle: { preStop: { sleep: { seconds: 5 } } }
                      volumeMounts: [{ name: data, mountPath: "${parameters.mountPath}" }]
              volumeClaimTemplates:
                - metadata: { name: data }
                  spec:
                    accessModes: [ReadWriteOnce]
                    storageClassName: ${environmentConfigs.?storageClass.orValue(oc_omit())}
                    resources: { requests: { storage: "${environmentConfigs.size}" } }
        - id: service
          template:
            apiVersion: v1
            kind: Service
            metadata: { name: *name }
            spec: { selector: "${metadata.podSelectors}", ports: "${workload.toServicePorts()}" }
        - id: peers
          template:
            apiVersion: v1
            kind: Service
            metadata: { name: *peers }
            spec: { clusterIP: None, publishNotReadyAddresses: true, selector: "${metadata.podSelectors}" }
        - id: routes
          forEach: >-
            ${workload.endpoints.transformList(name, endpoint, endpoint.type in ["HTTP", "GraphQL", "Websocket"],
              endpoint.visibility.filter(v, v in ["internal", "external"])
                .map(v, {"name": name, "port": endpoint.port, "visibility": v, "gateway": gateway.ingress[v]})).flatten()}
          var: route
          template:
            apiVersion: gateway.networking.k8s.io/v1
            kind: HTTPRoute
            metadata:
              name: ${oc_generate_name(metadata.componentName, route.name, route.visibility)}
              labels:
                openchoreo.dev/endpoint-name: ${route.name}
                openchoreo.dev/endpoint-visibility: ${route.visibility}
            spec:
              parentRefs: [{ name: "${route.gateway.name}", namespace: "${route.gateway.namespace}" }]
              hostnames:
                - >-
                  ${oc_dns_label(route.name, metadata.componentName, metadata.projectName, metadata.environmentName, metadata.componentNamespace)
                    + "." + route.gateway.?https.or(route.gateway.?http).value().host}
              rules: [{ backendRefs: [{ name: *name, port: "${route.port}" }] }]
  - apiVersion: openchoreo.dev/v1alpha1
    kind: ComponentType
    metadata:
      name: one-off-job
      annotations: { openchoreo.dev/description: "Runs once to its end, for each version in each environment" }
    spec:
      workloadType: job
      allowedTraits: *allowed
      parameters:
        openAPIV3Schema:
          type: object
          additionalProperties: false
          properties:
            retries: { type: integer, minimum: 0, maximum: 100, default: 0, description: How often a failed run is tried again }
            timeoutSeconds: { type: integer, minimum: 1, default: 3600, description: When it is stopped as failed }
      environmentConfigs:
        openAPIV3Schema: { type: object, additionalProperties: false, properties: { cpu: *cpu, memory: *memory } }
      resources:
        - id: job
          template:
            apiVersion: batch/v1
            kind: Job
            metadata: { name: "${metadata.componentName}" }
            spec:
              backoffLimit: ${parameters.retries}
              activeDeadlineSeconds: ${parameters.timeoutSeconds}
              template:
                metadata: { labels: "${metadata.podSelectors}" }
                spec: { restartPolicy: Never, automountServiceAccountToken: false, containers: [*main] }
  - apiVersion: openchoreo.dev/v1alpha1
    kind: Trait
    metadata:
      name: sidecar
      annotations: { openchoreo.dev/description: "A container that starts before the main one, and ends after it" }
    spec:
      parameters:
        openAPIV3Schema:
          type: object
          additionalProperties: false
          required: [image]
          properties:
            image: { type: string, minLength: 1 }
            command: { type: array, items: { type: string }, default: [] }
            args: { type: array, items: { type: string }, default: [] }
            env: { type: object, additionalProperties: { type: string }, default: {}, description: "Variables, by name" }
      environmentConfigs:
        openAPIV3Schema:
          type: object
          additionalProperties: false
          properties:
            memory: { type: string, enum: [32Mi, 64Mi, 128Mi, 256Mi, 512Mi], default: 128Mi, description: The most that it may use }
      patches:
        - target: { group: apps, version: v1, kind: Deployment }
          operations: &add
            - op: add
              path: /spec/template/spec/initContainers/-
              value: &sidecar
                name: ${trait.instanceName}
                image: ${parameters.image}
                restartPolicy: Always
                command: ${parameters.command}
                args: ${parameters.args}
                env: '${parameters.env.transformList(name, value, {"name": name, "value": value})}'
                resources:
                  requests: { cpu: 10m, memory: 32Mi }
                  limits: { memory: "${environmentConfigs.memory}" }
        - { target: { group: apps, version: v1, kind: StatefulSet }, operations: *add }
        - { target: { group: batch, version: v1, kind: Job }, operations: *add }
        - target: { group: batch, version: v1, kind: CronJob }
          operations: [{ op: add, path: /spec/jobTemplate/spec/template/spec/initContainers/-, value: *sidecar }]
