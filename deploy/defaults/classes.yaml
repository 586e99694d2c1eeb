# The classes that are used where none is named.
apiVersion: v1
kind: List
items:
  - apiVersion: openchoreo.dev/v1alpha1
    kind: ServiceClass
    metadata: { name: default }
    spec: &server
      allows: &allows
        traits: [{ name: sidecar }]
      deploymentTemplate:
        replicas: 1
        template:
          spec:
            # A workload that needs the Kubernetes API takes a class of its own.
            automountServiceAccountToken: false
            containers:
              - name: main
                resources: &resources
                  requests: { cpu: 50m, memory: 64Mi }
                  limits: { memory: 512Mi }
                # A new pod gets requests only once it listens, and an old one serves until the gateway has let go of it.
                readinessProbe: { tcpSocket: {}, periodSeconds: 2 }
                lifecycle: { preStop: { sleep: { seconds: 5 } } }
  - apiVersion: openchoreo.dev/v1alpha1
    kind: WebApplicationClass
    metadata: { name: default }
    spec: *server
  - apiVersion: openchoreo.dev/v1alpha1
    kind: ScheduledTaskClass
    metadata: { name: default }
    spec:
      allows: *allows
      cronJobTemplate:
        jobTemplate:
          spec:
            template:
              spec:
                automountServiceAccountToken: false
                containers: [{ name: main, resources: *resources }]
  - apiVersion: openchoreo.dev/v1alpha1
    kind: APIClass
    metadata: { name: default }
    spec: {}
