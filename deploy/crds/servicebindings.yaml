# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: servicebindings.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: ServiceBinding
    listKind: ServiceBindingList
    plural: servicebindings
    singular: servicebinding
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .spec.environment
      name: Environment
      type: string
    - jsonPath: .status.image
      name: Image
      type: string
    - jsonPath: .status.address
      name: Address
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A service in one environment.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: A service in one environment.
            properties:
              apis:
                additionalProperties:
                  description: One API of a service.
                  properties:
                    className:
                      default: default
                      description: The APIClass whose policies apply.
                      type: string
                    rest:
                      description: "The backend and its reach. Default: the endpoint of the same name, for the project only."
                      properties:
                        backend:
                          description: Where requests go.
                          properties:
                            basePath:
                              description: The path that the container serves the API under.
                              type: string
                            port:
                              description: The container's port.
                              format: int32
                              type: integer
                          required:
                          - port
                          type: object
                        exposeLevels:
                          description: "Project, Organization, Public. Default: Project."
                          items:
                            type: string
                          type: array
                      type: object
                    timeout:
                      description: "The longest that a response may take, such as `30s`; `0` for no limit, as streams need. Default: the Service's, else the gateway's."
                      x-kubernetes-int-or-string: true
                    type:
                      description: HTTP, REST, GraphQL, Websocket or gRPC.
                      type: string
                  required:
                  - type
                  type: object
                description: What the gateways expose, by name.
                type: object
              application:
                description: >-
                  This environment's own settings, merged over the copy and kept through
                  promotions.
                properties:
                  alerts:
                    additionalProperties:
                      description: >-
                        One of `errorRate`, `latency`, `restarts` and `query`. The names `crashLoop`,
                        `outOfMemory` and `failedTask` take none.
                      properties:
                        disabled:
                          description: Switches it off.
                          type: boolean
                        errorRate:
                          description: The highest percent of the gateways' requests that may fail.
                          format: double
                          maximum: 100
                          minimum: 0
                          type: number
                        latency:
                          description: The longest that 95% of the gateways' requests may take, such as `500ms`.
                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                          type: string
                        over:
                          description: "The last while that those three are taken over. Default: `5m`."
                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                          type: string
                        query:
                          description: >-
                            PromQL as in an analysis. It fires while that gives any series, so write it as
                            `queue_length > 100`.
                          type: string
                        restarts:
                          description: The most restarts of its containers.
                          format: int32
                          minimum: 0
                          type: integer
                      type: object
                    description: When the project's notifications are told, by name.
                    type: object
                  aliases:
                    description: >-
                      Further host names inside the project, which lead straight to the pods, on
                      every port.
                    items:
                      type: string
                    type: array
                  args:
                    description: Replaces the image's arguments.
                    items:
                      type: string
                    type: array
                  availability:
                    description: A disruption budget, and where the pods are spread.
                    properties:
                      maxUnavailable:
                        description: "The pods, or the share of them, that a drain may take at once. Default: 1."
                        x-kubernetes-int-or-string: true
                      minAvailable:
                        description: The pods, or the share of them, that a drain of nodes must leave.
                        x-kubernetes-int-or-string: true
                      spread:
                        description: What the pods are spread over, as far as there is room.
                        items:
                          description: What pods are spread over.
                          enum:
                          - Node
                          - Zone
                          type: string
                        type: array
                    type: object
                  connections:
                    additionalProperties:
                      description: Something that a Workload uses.
                      properties:
                        inject:
                          description: How the containers learn the address.
                          properties:
                            env:
                              description: >-
                                Variables, whose values may use `{{ .host }}`, `.port`, `.scheme`, `.basePath`,
                                `.uri` and `.url`, or a Resource's outputs.
                              items:
                                description: A name with a value.
                                properties:
                                  name:
                                    description: The name.
                                    type: string
                                  value:
                                    description: The value.
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                          type: object
                        params:
                          additionalProperties:
                            type: string
                          description: "For an `api`: `componentName`, `endpoint`, and `projectName` (default: this project). For a `resource`: `name`."
                          type: object
                        type:
                          description: What is connected to.
                          enum:
                          - api
                          - resource
                          type: string
                      required:
                      - type
                      - inject
                      type: object
                    description: Connections of the type `resource`, by name, beside the Workload's.
                    type: object
                  domains:
                    description: >-
                      Further public addresses. Only in one environment's own settings, so that no
                      promotion carries them.
                    items:
                      description: A host of the user's own choice.
                      properties:
                        endpoint:
                          description: "The endpoint or API that answers. Default: the only public one."
                          type: string
                        host:
                          description: The host, such as `shop.example.com`.
                          type: string
                        path:
                          description: "The path that requests start with. Default: `/`."
                          type: string
                        tls:
                          description: >-
                            Where the certificate comes from. With `{}`, the plane gets and renews one by
                            ACME.
                          properties:
                            issuerRef:
                              description: A cert-manager issuer, which is asked for a Certificate.
                              properties:
                                kind:
                                  description: "`ClusterIssuer` or `Issuer`. Default: `ClusterIssuer`."
                                  type: string
                                name:
                                  description: The issuer.
                                  type: string
                              required:
                              - name
                              type: object
                            secretRef:
                              description: One of the project's Secrets, with `tls.crt` and `tls.key`.
                              type: string
                          type: object
                      required:
                      - host
                      - tls
                      type: object
                    type: array
                  env:
                    description: Environment variables. They win over `envFrom`.
                    items:
                      description: An environment variable.
                      properties:
                        key:
                          description: The variable's name.
                          type: string
                        value:
                          description: A plain value.
                          type: string
                        valueFrom:
                          description: A value from elsewhere.
                          properties:
                            configurationGroupRef:
                              description: A key of a ConfigurationGroup.
                              properties:
                                key:
                                  description: The key in it.
                                  type: string
                                name:
                                  description: The object.
                                  type: string
                              required:
                              - name
                              - key
                              type: object
                            secretRef:
                              description: A key of a Secret in the project's namespace on the plane.
                              properties:
                                key:
                                  description: The key in it.
                                  type: string
                                name:
                                  description: The object.
                                  type: string
                              required:
                              - name
                              - key
                              type: object
                          type: object
                      required:
                      - key
                      type: object
                    type: array
                  envFrom:
                    description: A variable for each key of a group or a Secret.
                    items:
                      description: A ConfigurationGroup or a Secret whose keys all become variables.
                      properties:
                        configurationGroupRef:
                          description: A ConfigurationGroup. Its keys are upper-cased, with `_` for other signs.
                          properties:
                            name:
                              description: The object.
                              type: string
                          required:
                          - name
                          type: object
                        secretRef:
                          description: A Secret in the project's namespace on the plane. Its keys are used as they are.
                          properties:
                            name:
                              description: The object.
                              type: string
                          required:
                          - name
                          type: object
                      type: object
                    type: array
                  fileMounts:
                    description: Single files.
                    items:
                      description: One file in the container.
                      properties:
                        mountPath:
                          description: The file's absolute path.
                          type: string
                        value:
                          description: Its content.
                          type: string
                        valueFrom:
                          description: Its content, from elsewhere.
                          properties:
                            configurationGroupRef:
                              description: A key of a ConfigurationGroup.
                              properties:
                                key:
                                  description: The key in it.
                                  type: string
                                name:
                                  description: The object.
                                  type: string
                              required:
                              - name
                              - key
                              type: object
                            secretRef:
                              description: A key of a Secret in the project's namespace on the plane.
                              properties:
                                key:
                                  description: The key in it.
                                  type: string
                                name:
                                  description: The object.
                                  type: string
                              required:
                              - name
                              - key
                              type: object
                          type: object
                      required:
                      - mountPath
                      type: object
                    type: array
                  fileMountsFrom:
                    description: A file for each key of a group or a Secret.
                    items:
                      description: A ConfigurationGroup or a Secret whose keys all become files.
                      properties:
                        configurationGroupRef:
                          description: A ConfigurationGroup.
                          properties:
                            mountPath:
                              description: The absolute path of the folder that gets the files.
                              type: string
                            name:
                              description: The object.
                              type: string
                          required:
                          - name
                          - mountPath
                          type: object
                        secretRef:
                          description: A Secret in the project's namespace on the plane.
                          properties:
                            mountPath:
                              description: The absolute path of the folder that gets the files.
                              type: string
                            name:
                              description: The object.
                              type: string
                          required:
                          - name
                          - mountPath
                          type: object
                      type: object
                    type: array
                  hooks:
                    description: Commands that run once for each version.
                    properties:
                      postDeploy:
                        description: Runs once the new version is healthy.
                        properties:
                          args:
                            description: Its arguments.
                            items:
                              type: string
                            type: array
                          command:
                            description: Replaces the image's entry point.
                            items:
                              type: string
                            type: array
                          timeout:
                            description: "How long it may take. Default: `10m`."
                            pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                            type: string
                        type: object
                      preDeploy:
                        description: Runs before anything else changes. If it fails, the old version goes on serving.
                        properties:
                          args:
                            description: Its arguments.
                            items:
                              type: string
                            type: array
                          command:
                            description: Replaces the image's entry point.
                            items:
                              type: string
                            type: array
                          timeout:
                            description: "How long it may take. Default: `10m`."
                            pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                            type: string
                        type: object
                    type: object
                  probes:
                    description: Health checks.
                    properties:
                      livenessProbe:
                        description: Restarts the container when it fails.
                        properties:
                          exec:
                            description: Exec specifies a command to execute in the container.
                            properties:
                              command:
                                description: >-
                                  Command is the command line to execute inside the container, the working
                                  directory for the command  is root ('/') in the container's filesystem. The command is
                                  simply exec'd, it is not run inside a shell, so traditional shell instructions
                                  ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                  shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                items:
                                  type: string
                                type: array
                            type: object
                          failureThreshold:
                            description: >-
                              Minimum consecutive failures for the probe to be considered failed after having
                              succeeded. Defaults to 3. Minimum value is 1.
                            format: int32
                            type: integer
                          grpc:
                            description: GRPC specifies a GRPC HealthCheckRequest.
                            properties:
                              port:
                                description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                format: int32
                                type: integer
                              service:
                                default: ""
                                description: >-
                                  Service is the name of the service to place in the gRPC HealthCheckRequest (see
                                  https://github.com/grpc/grpc/blob/master/doc/health-checking.md).  If this is
                                  not specified, the default behavior is defined by gRPC.
                                type: string
                            required:
                            - port
                            type: object
                          httpGet:
                            description: HTTPGet specifies an HTTP GET request to perform.
                            properties:
                              host:
                                description: >-
                                  Host name to connect to, defaults to the pod IP. You probably want to set
                                  "Host" in httpHeaders instead.
                                type: string
                              httpHeaders:
                                description: Custom headers to set in the request. HTTP allows repeated headers.
                                items:
                                  description: HTTPHeader describes a custom header to be used in HTTP probes
                                  properties:
                                    name:
                                      description: >-
                                        The header field name. This will be canonicalized upon output, so case-variant
                                        names will be understood as the same header.
                                      type: string
                                    value:
                                      description: The header field value
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              path:
                                description: Path to access on the HTTP server.
                                type: string
                              port:
                                description: >-
                                  Name or number of the port to access on the container. Number must be in the
                                  range 1 to 65535. Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                              scheme:
                                description: Scheme to use for connecting to the host. Defaults to HTTP.
                                type: string
                            required:
                            - port
                            type: object
                          initialDelaySeconds:
                            description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                            format: int32
                            type: integer
                          periodSeconds:
                            description: >-
                              How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                              value is 1.
                            format: int32
                            type: integer
                          successThreshold:
                            description: >-
                              Minimum consecutive successes for the probe to be considered successful after
                              having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                              1.
                            format: int32
                            type: integer
                          tcpSocket:
                            description: TCPSocket specifies a connection to a TCP port.
                            properties:
                              host:
                                description: "Optional: Host name to connect to, defaults to the pod IP."
                                type: string
                              port:
                                description: >-
                                  Number or name of the port to access on the container. Number must be in the
                                  range 1 to 65535. Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                            required:
                            - port
                            type: object
                          terminationGracePeriodSeconds:
                            description: >-
                              Optional duration in seconds the pod needs to terminate gracefully upon probe
                              failure. The grace period is the duration in seconds after the processes running
                              in the pod are sent a termination signal and the time when the processes are
                              forcibly halted with a kill signal. Set this value longer than the expected cleanup
                              time for your process. If this value is nil, the pod's
                              terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                              spec. Value must be non-negative integer. The value zero indicates stop immediately
                              via the kill signal (no opportunity to shut down). This is a beta field and
                              requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                              spec.terminationGracePeriodSeconds is used if unset.
                            format: int64
                            type: integer
                          timeoutSeconds:
                            description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                            format: int32
                            type: integer
                        type: object
                      readinessProbe:
                        description: Keeps traffic away while it fails.
                        properties:
                          exec:
                            description: Exec specifies a command to execute in the container.
                            properties:
                              command:
                                description: >-
                                  Command is the command line to execute inside the container, the working
                                  directory for the command  is root ('/') in the container's filesystem. The command is
                                  simply exec'd, it is not run inside a shell, so traditional shell instructions
                                  ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                  shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                items:
                                  type: string
                                type: array
                            type: object
                          failureThreshold:
                            description: >-
                              Minimum consecutive failures for the probe to be considered failed after having
                              succeeded. Defaults to 3. Minimum value is 1.
                            format: int32
                            type: integer
                          grpc:
                            description: GRPC specifies a GRPC HealthCheckRequest.
                            properties:
                              port:
                                description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                format: int32
                                type: integer
                              service:
                                default: ""
                                description: >-
                                  Service is the name of the service to place in the gRPC HealthCheckRequest (see
                                  https://github.com/grpc/grpc/blob/master/doc/health-checking.md).  If this is
                                  not specified, the default behavior is defined by gRPC.
                                type: string
                            required:
                            - port
                            type: object
                          httpGet:
                            description: HTTPGet specifies an HTTP GET request to perform.
                            properties:
                              host:
                                description: >-
                                  Host name to connect to, defaults to the pod IP. You probably want to set
                                  "Host" in httpHeaders instead.
                                type: string
                              httpHeaders:
                                description: Custom headers to set in the request. HTTP allows repeated headers.
                                items:
                                  description: HTTPHeader describes a custom header to be used in HTTP probes
                                  properties:
                                    name:
                                      description: >-
                                        The header field name. This will be canonicalized upon output, so case-variant
                                        names will be understood as the same header.
                                      type: string
                                    value:
                                      description: The header field value
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              path:
                                description: Path to access on the HTTP server.
                                type: string
                              port:
                                description: >-
                                  Name or number of the port to access on the container. Number must be in the
                                  range 1 to 65535. Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                              scheme:
                                description: Scheme to use for connecting to the host. Defaults to HTTP.
                                type: string
                            required:
                            - port
                            type: object
                          initialDelaySeconds:
                            description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                            format: int32
                            type: integer
                          periodSeconds:
                            description: >-
                              How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                              value is 1.
                            format: int32
                            type: integer
                          successThreshold:
                            description: >-
                              Minimum consecutive successes for the probe to be considered successful after
                              having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                              1.
                            format: int32
                            type: integer
                          tcpSocket:
                            description: TCPSocket specifies a connection to a TCP port.
                            properties:
                              host:
                                description: "Optional: Host name to connect to, defaults to the pod IP."
                                type: string
                              port:
                                description: >-
                                  Number or name of the port to access on the container. Number must be in the
                                  range 1 to 65535. Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                            required:
                            - port
                            type: object
                          terminationGracePeriodSeconds:
                            description: >-
                              Optional duration in seconds the pod needs to terminate gracefully upon probe
                              failure. The grace period is the duration in seconds after the processes running
                              in the pod are sent a termination signal and the time when the processes are
                              forcibly halted with a kill signal. Set this value longer than the expected cleanup
                              time for your process. If this value is nil, the pod's
                              terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                              spec. Value must be non-negative integer. The value zero indicates stop immediately
                              via the kill signal (no opportunity to shut down). This is a beta field and
                              requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                              spec.terminationGracePeriodSeconds is used if unset.
                            format: int64
                            type: integer
                          timeoutSeconds:
                            description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                            format: int32
                            type: integer
                        type: object
                      startupProbe:
                        description: Holds the other two back until it has passed once.
                        properties:
                          exec:
                            description: Exec specifies a command to execute in the container.
                            properties:
                              command:
                                description: >-
                                  Command is the command line to execute inside the container, the working
                                  directory for the command  is root ('/') in the container's filesystem. The command is
                                  simply exec'd, it is not run inside a shell, so traditional shell instructions
                                  ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                  shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                items:
                                  type: string
                                type: array
                            type: object
                          failureThreshold:
                            description: >-
                              Minimum consecutive failures for the probe to be considered failed after having
                              succeeded. Defaults to 3. Minimum value is 1.
                            format: int32
                            type: integer
                          grpc:
                            description: GRPC specifies a GRPC HealthCheckRequest.
                            properties:
                              port:
                                description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                format: int32
                                type: integer
                              service:
                                default: ""
                                description: >-
                                  Service is the name of the service to place in the gRPC HealthCheckRequest (see
                                  https://github.com/grpc/grpc/blob/master/doc/health-checking.md).  If this is
                                  not specified, the default behavior is defined by gRPC.
                                type: string
                            required:
                            - port
                            type: object
                          httpGet:
                            description: HTTPGet specifies an HTTP GET request to perform.
                            properties:
                              host:
                                description: >-
                                  Host name to connect to, defaults to the pod IP. You probably want to set
                                  "Host" in httpHeaders instead.
                                type: string
                              httpHeaders:
                                description: Custom headers to set in the request. HTTP allows repeated headers.
                                items:
                                  description: HTTPHeader describes a custom header to be used in HTTP probes
                                  properties:
                                    name:
                                      description: >-
                                        The header field name. This will be canonicalized upon output, so case-variant
                                        names will be understood as the same header.
                                      type: string
                                    value:
                                      description: The header field value
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              path:
                                description: Path to access on the HTTP server.
                                type: string
                              port:
                                description: >-
                                  Name or number of the port to access on the container. Number must be in the
                                  range 1 to 65535. Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                              scheme:
                                description: Scheme to use for connecting to the host. Defaults to HTTP.
                                type: string
                            required:
                            - port
                            type: object
                          initialDelaySeconds:
                            description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                            format: int32
                            type: integer
                          periodSeconds:
                            description: >-
                              How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                              value is 1.
                            format: int32
                            type: integer
                          successThreshold:
                            description: >-
                              Minimum consecutive successes for the probe to be considered successful after
                              having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                              1.
                            format: int32
                            type: integer
                          tcpSocket:
                            description: TCPSocket specifies a connection to a TCP port.
                            properties:
                              host:
                                description: "Optional: Host name to connect to, defaults to the pod IP."
                                type: string
                              port:
                                description: >-
                                  Number or name of the port to access on the container. Number must be in the
                                  range 1 to 65535. Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                            required:
                            - port
                            type: object
                          terminationGracePeriodSeconds:
                            description: >-
                              Optional duration in seconds the pod needs to terminate gracefully upon probe
                              failure. The grace period is the duration in seconds after the processes running
                              in the pod are sent a termination signal and the time when the processes are
                              forcibly halted with a kill signal. Set this value longer than the expected cleanup
                              time for your process. If this value is nil, the pod's
                              terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                              spec. Value must be non-negative integer. The value zero indicates stop immediately
                              via the kill signal (no opportunity to shut down). This is a beta field and
                              requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                              spec.terminationGracePeriodSeconds is used if unset.
                            format: int64
                            type: integer
                          timeoutSeconds:
                            description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                            format: int32
                            type: integer
                        type: object
                    type: object
                  processes:
                    additionalProperties:
                      description: >-
                        Further pods with the component's image, configuration, connections and
                        version. They have no port.
                      properties:
                        args:
                          description: Replaces the arguments.
                          items:
                            type: string
                          type: array
                        command:
                          description: Replaces the entry point, and drops the arguments.
                          items:
                            type: string
                          type: array
                        disabled:
                          description: Switches it off.
                          type: boolean
                        env:
                          description: Variables, which win over the component's.
                          items:
                            description: An environment variable.
                            properties:
                              key:
                                description: The variable's name.
                                type: string
                              value:
                                description: A plain value.
                                type: string
                              valueFrom:
                                description: A value from elsewhere.
                                properties:
                                  configurationGroupRef:
                                    description: A key of a ConfigurationGroup.
                                    properties:
                                      key:
                                        description: The key in it.
                                        type: string
                                      name:
                                        description: The object.
                                        type: string
                                    required:
                                    - name
                                    - key
                                    type: object
                                  secretRef:
                                    description: A key of a Secret in the project's namespace on the plane.
                                    properties:
                                      key:
                                        description: The key in it.
                                        type: string
                                      name:
                                        description: The object.
                                        type: string
                                    required:
                                    - name
                                    - key
                                    type: object
                                type: object
                            required:
                            - key
                            type: object
                          type: array
                        replicas:
                          description: "The number of pods, where no autoscaler decides. Default: 1."
                          format: int32
                          minimum: 0
                          type: integer
                        resourceLimits:
                          description: "The most that it may use. Default: the component's."
                          properties:
                            cpu:
                              description: A quantity, such as `500m`.
                              type: string
                            memory:
                              description: A quantity, such as `256Mi`.
                              type: string
                          type: object
                        resourceRequests:
                          description: "What it is sure to get. Default: the component's, unless it has limits of its own."
                          properties:
                            cpu:
                              description: A quantity, such as `500m`.
                              type: string
                            memory:
                              description: A quantity, such as `256Mi`.
                              type: string
                          type: object
                        restartedAt:
                          description: A new value replaces its pods.
                          type: string
                        scaling:
                          description: Autoscaling.
                          properties:
                            hpa:
                              description: A HorizontalPodAutoscaler.
                              properties:
                                cpuThreshold:
                                  description: The CPU use to aim for, in percent of the request.
                                  format: int32
                                  type: integer
                                maxReplicas:
                                  description: The most pods.
                                  format: int32
                                  type: integer
                                memoryThreshold:
                                  description: The memory use to aim for, in percent of the request.
                                  format: int32
                                  type: integer
                                minReplicas:
                                  description: "The fewest pods. Default: 1."
                                  format: int32
                                  type: integer
                              type: object
                            s2z:
                              description: Scaling to zero. Not done; reported when set.
                              properties:
                                maxReplicas:
                                  description: The most pods.
                                  format: int32
                                  type: integer
                                queueLength:
                                  description: The requests that may wait for each pod.
                                  format: int32
                                  type: integer
                              type: object
                          type: object
                        schedule:
                          description: >-
                            A cron line of five fields. With it, the process runs to its end at those
                            times, and not all the time.
                          type: string
                        timeout:
                          description: "How long a scheduled run may take. Default: `1h`."
                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                          type: string
                        timezone:
                          description: "The schedule's IANA time zone. Default: `Etc/UTC`."
                          type: string
                      type: object
                    description: Workers and scheduled commands beside the main process, by name.
                    type: object
                  replicas:
                    description: "The number of pods, where no autoscaler decides. Default: the class's, or 1."
                    format: int32
                    minimum: 0
                    type: integer
                  resourceLimits:
                    description: The most that the container may use.
                    properties:
                      cpu:
                        description: A quantity, such as `500m`.
                        type: string
                      memory:
                        description: A quantity, such as `256Mi`.
                        type: string
                    type: object
                  resourceRequests:
                    description: What the container is sure to get.
                    properties:
                      cpu:
                        description: A quantity, such as `500m`.
                        type: string
                      memory:
                        description: A quantity, such as `256Mi`.
                        type: string
                    type: object
                  rollout:
                    description: "How a new version takes over. Default: by the class's rolling update."
                    properties:
                      blueGreen:
                        description: Starts the new version beside the old, and then moves all traffic at once.
                        properties:
                          analysis:
                            description: What must pass before the switch.
                            properties:
                              job:
                                description: A command in the project's namespace, which passes by exiting with 0.
                                properties:
                                  args:
                                    description: Its arguments.
                                    items:
                                      type: string
                                    type: array
                                  command:
                                    description: Replaces the image's entry point.
                                    items:
                                      type: string
                                    type: array
                                  image:
                                    description: >-
                                      The image. It gets the query's placeholders as `PAVANE_NAMESPACE`,
                                      `PAVANE_SERVICE` and so on.
                                    minLength: 1
                                    type: string
                                  timeout:
                                    description: "How long it may take. Default: `10m`."
                                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                    type: string
                                required:
                                - image
                                type: object
                              name:
                                description: What messages call it.
                                type: string
                              prometheus:
                                description: A query to the DataPlane's `prometheus`.
                                properties:
                                  count:
                                    description: "How many measurements must pass. Default: 3."
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  interval:
                                    description: "The time before each. Default: `30s`."
                                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                    type: string
                                  max:
                                    description: The highest value that passes.
                                    format: double
                                    type: number
                                  min:
                                    description: The lowest value that passes.
                                    format: double
                                    type: number
                                  query:
                                    description: >-
                                      PromQL, which may hold `{{ .namespace }}`, `.service`, `.project`, `.component`
                                      and `.environment`.
                                    type: string
                                required:
                                - query
                                type: object
                              traffic:
                                description: The gateway's errors and latency, compared with the stable version's.
                                properties:
                                  duration:
                                    description: "The shortest time that passes. Default: `1m`."
                                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                    type: string
                                  requests:
                                    description: "The fewest requests that pass. Default: 100."
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  timeout:
                                    description: "How long to wait for those requests. Default: `30m`."
                                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                    type: string
                                type: object
                            type: object
                          pause:
                            description: How long to wait before the switch, or `manual`.
                            type: string
                        type: object
                      canary:
                        description: Moves the gateways' traffic to the new version step by step.
                        properties:
                          steps:
                            description: After the last, the new version replaces the old. With none, it does so at once.
                            items:
                              description: "One step: a weight, a pause or an analysis."
                              properties:
                                analysis:
                                  description: What must pass.
                                  properties:
                                    job:
                                      description: A command in the project's namespace, which passes by exiting with 0.
                                      properties:
                                        args:
                                          description: Its arguments.
                                          items:
                                            type: string
                                          type: array
                                        command:
                                          description: Replaces the image's entry point.
                                          items:
                                            type: string
                                          type: array
                                        image:
                                          description: >-
                                            The image. It gets the query's placeholders as `PAVANE_NAMESPACE`,
                                            `PAVANE_SERVICE` and so on.
                                          minLength: 1
                                          type: string
                                        timeout:
                                          description: "How long it may take. Default: `10m`."
                                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                          type: string
                                      required:
                                      - image
                                      type: object
                                    name:
                                      description: What messages call it.
                                      type: string
                                    prometheus:
                                      description: A query to the DataPlane's `prometheus`.
                                      properties:
                                        count:
                                          description: "How many measurements must pass. Default: 3."
                                          format: int32
                                          minimum: 1
                                          type: integer
                                        interval:
                                          description: "The time before each. Default: `30s`."
                                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                          type: string
                                        max:
                                          description: The highest value that passes.
                                          format: double
                                          type: number
                                        min:
                                          description: The lowest value that passes.
                                          format: double
                                          type: number
                                        query:
                                          description: >-
                                            PromQL, which may hold `{{ .namespace }}`, `.service`, `.project`, `.component`
                                            and `.environment`.
                                          type: string
                                      required:
                                      - query
                                      type: object
                                    traffic:
                                      description: The gateway's errors and latency, compared with the stable version's.
                                      properties:
                                        duration:
                                          description: "The shortest time that passes. Default: `1m`."
                                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                          type: string
                                        requests:
                                          description: "The fewest requests that pass. Default: 100."
                                          format: int32
                                          minimum: 1
                                          type: integer
                                        timeout:
                                          description: "How long to wait for those requests. Default: `30m`."
                                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                          type: string
                                      type: object
                                  type: object
                                pause:
                                  description: How long to wait, such as `10m`, or `manual`.
                                  type: string
                                weight:
                                  description: The percent of the gateways' requests that the new version gets from now on.
                                  format: int32
                                  maximum: 100
                                  minimum: 0
                                  type: integer
                              type: object
                            type: array
                        type: object
                    type: object
                  scaling:
                    description: Autoscaling.
                    properties:
                      hpa:
                        description: A HorizontalPodAutoscaler.
                        properties:
                          cpuThreshold:
                            description: The CPU use to aim for, in percent of the request.
                            format: int32
                            type: integer
                          maxReplicas:
                            description: The most pods.
                            format: int32
                            type: integer
                          memoryThreshold:
                            description: The memory use to aim for, in percent of the request.
                            format: int32
                            type: integer
                          minReplicas:
                            description: "The fewest pods. Default: 1."
                            format: int32
                            type: integer
                        type: object
                      s2z:
                        description: Scaling to zero. Not done; reported when set.
                        properties:
                          maxReplicas:
                            description: The most pods.
                            format: int32
                            type: integer
                          queueLength:
                            description: The requests that may wait for each pod.
                            format: int32
                            type: integer
                        type: object
                    type: object
                  serviceAccount:
                    description: An account of the component's own, for a cloud identity.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: The ServiceAccount's annotations. The class must allow each.
                        type: object
                    type: object
                  sidecars:
                    additionalProperties:
                      description: The settings of a container other than the main one.
                      properties:
                        probes:
                          description: Health checks.
                          properties:
                            livenessProbe:
                              description: Restarts the container when it fails.
                              properties:
                                exec:
                                  description: Exec specifies a command to execute in the container.
                                  properties:
                                    command:
                                      description: >-
                                        Command is the command line to execute inside the container, the working
                                        directory for the command  is root ('/') in the container's filesystem. The command is
                                        simply exec'd, it is not run inside a shell, so traditional shell instructions
                                        ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                        shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  description: >-
                                    Minimum consecutive failures for the probe to be considered failed after having
                                    succeeded. Defaults to 3. Minimum value is 1.
                                  format: int32
                                  type: integer
                                grpc:
                                  description: GRPC specifies a GRPC HealthCheckRequest.
                                  properties:
                                    port:
                                      description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      description: >-
                                        Service is the name of the service to place in the gRPC HealthCheckRequest (see
                                        https://github.com/grpc/grpc/blob/master/doc/health-checking.md).  If this is
                                        not specified, the default behavior is defined by gRPC.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  description: HTTPGet specifies an HTTP GET request to perform.
                                  properties:
                                    host:
                                      description: >-
                                        Host name to connect to, defaults to the pod IP. You probably want to set
                                        "Host" in httpHeaders instead.
                                      type: string
                                    httpHeaders:
                                      description: Custom headers to set in the request. HTTP allows repeated headers.
                                      items:
                                        description: HTTPHeader describes a custom header to be used in HTTP probes
                                        properties:
                                          name:
                                            description: >-
                                              The header field name. This will be canonicalized upon output, so case-variant
                                              names will be understood as the same header.
                                            type: string
                                          value:
                                            description: The header field value
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      description: Path to access on the HTTP server.
                                      type: string
                                    port:
                                      description: >-
                                        Name or number of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                    scheme:
                                      description: Scheme to use for connecting to the host. Defaults to HTTP.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  description: >-
                                    How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                                    value is 1.
                                  format: int32
                                  type: integer
                                successThreshold:
                                  description: >-
                                    Minimum consecutive successes for the probe to be considered successful after
                                    having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                                    1.
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  description: TCPSocket specifies a connection to a TCP port.
                                  properties:
                                    host:
                                      description: "Optional: Host name to connect to, defaults to the pod IP."
                                      type: string
                                    port:
                                      description: >-
                                        Number or name of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  description: >-
                                    Optional duration in seconds the pod needs to terminate gracefully upon probe
                                    failure. The grace period is the duration in seconds after the processes running
                                    in the pod are sent a termination signal and the time when the processes are
                                    forcibly halted with a kill signal. Set this value longer than the expected cleanup
                                    time for your process. If this value is nil, the pod's
                                    terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                                    spec. Value must be non-negative integer. The value zero indicates stop immediately
                                    via the kill signal (no opportunity to shut down). This is a beta field and
                                    requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                                    spec.terminationGracePeriodSeconds is used if unset.
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                                  format: int32
                                  type: integer
                              type: object
                            readinessProbe:
                              description: Keeps traffic away while it fails.
                              properties:
                                exec:
                                  description: Exec specifies a command to execute in the container.
                                  properties:
                                    command:
                                      description: >-
                                        Command is the command line to execute inside the container, the working
                                        directory for the command  is root ('/') in the container's filesystem. The command is
                                        simply exec'd, it is not run inside a shell, so traditional shell instructions
                                        ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                        shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  description: >-
                                    Minimum consecutive failures for the probe to be considered failed after having
                                    succeeded. Defaults to 3. Minimum value is 1.
                                  format: int32
                                  type: integer
                                grpc:
                                  description: GRPC specifies a GRPC HealthCheckRequest.
                                  properties:
                                    port:
                                      description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      description: >-
                                        Service is the name of the service to place in the gRPC HealthCheckRequest (see
                                        https://github.com/grpc/grpc/blob/master/doc/health-checking.md).  If this is
                                        not specified, the default behavior is defined by gRPC.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  description: HTTPGet specifies an HTTP GET request to perform.
                                  properties:
                                    host:
                                      description: >-
                                        Host name to connect to, defaults to the pod IP. You probably want to set
                                        "Host" in httpHeaders instead.
                                      type: string
                                    httpHeaders:
                                      description: Custom headers to set in the request. HTTP allows repeated headers.
                                      items:
                                        description: HTTPHeader describes a custom header to be used in HTTP probes
                                        properties:
                                          name:
                                            description: >-
                                              The header field name. This will be canonicalized upon output, so case-variant
                                              names will be understood as the same header.
                                            type: string
                                          value:
                                            description: The header field value
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      description: Path to access on the HTTP server.
                                      type: string
                                    port:
                                      description: >-
                                        Name or number of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                    scheme:
                                      description: Scheme to use for connecting to the host. Defaults to HTTP.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  description: >-
                                    How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                                    value is 1.
                                  format: int32
                                  type: integer
                                successThreshold:
                                  description: >-
                                    Minimum consecutive successes for the probe to be considered successful after
                                    having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                                    1.
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  description: TCPSocket specifies a connection to a TCP port.
                                  properties:
                                    host:
                                      description: "Optional: Host name to connect to, defaults to the pod IP."
                                      type: string
                                    port:
                                      description: >-
                                        Number or name of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  description: >-
                                    Optional duration in seconds the pod needs to terminate gracefully upon probe
                                    failure. The grace period is the duration in seconds after the processes running
                                    in the pod are sent a termination signal and the time when the processes are
                                    forcibly halted with a kill signal. Set this value longer than the expected cleanup
                                    time for your process. If this value is nil, the pod's
                                    terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                                    spec. Value must be non-negative integer. The value zero indicates stop immediately
                                    via the kill signal (no opportunity to shut down). This is a beta field and
                                    requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                                    spec.terminationGracePeriodSeconds is used if unset.
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                                  format: int32
                                  type: integer
                              type: object
                            startupProbe:
                              description: Holds the other two back until it has passed once.
                              properties:
                                exec:
                                  description: Exec specifies a command to execute in the container.
                                  properties:
                                    command:
                                      description: >-
                                        Command is the command line to execute inside the container, the working
                                        directory for the command  is root ('/') in the container's filesystem. The command is
                                        simply exec'd, it is not run inside a shell, so traditional shell instructions
                                        ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                        shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  description: >-
                                    Minimum consecutive failures for the probe to be considered failed after having
                                    succeeded. Defaults to 3. Minimum value is 1.
                                  format: int32
                                  type: integer
                                grpc:
                                  description: GRPC specifies a GRPC HealthCheckRequest.
                                  properties:
                                    port:
                                      description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      description: >-
                                        Service is the name of the service to place in the gRPC HealthCheckRequest (see
                                        https://github.com/grpc/grpc/blob/master/doc/health-checking.md).  If this is
                                        not specified, the default behavior is defined by gRPC.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  description: HTTPGet specifies an HTTP GET request to perform.
                                  properties:
                                    host:
                                      description: >-
                                        Host name to connect to, defaults to the pod IP. You probably want to set
                                        "Host" in httpHeaders instead.
                                      type: string
                                    httpHeaders:
                                      description: Custom headers to set in the request. HTTP allows repeated headers.
                                      items:
                                        description: HTTPHeader describes a custom header to be used in HTTP probes
                                        properties:
                                          name:
                                            description: >-
                                              The header field name. This will be canonicalized upon output, so case-variant
                                              names will be understood as the same header.
                                            type: string
                                          value:
                                            description: The header field value
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      description: Path to access on the HTTP server.
                                      type: string
                                    port:
                                      description: >-
                                        Name or number of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                    scheme:
                                      description: Scheme to use for connecting to the host. Defaults to HTTP.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  description: >-
                                    How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                                    value is 1.
                                  format: int32
                                  type: integer
                                successThreshold:
                                  description: >-
                                    Minimum consecutive successes for the probe to be considered successful after
                                    having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                                    1.
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  description: TCPSocket specifies a connection to a TCP port.
                                  properties:
                                    host:
                                      description: "Optional: Host name to connect to, defaults to the pod IP."
                                      type: string
                                    port:
                                      description: >-
                                        Number or name of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  description: >-
                                    Optional duration in seconds the pod needs to terminate gracefully upon probe
                                    failure. The grace period is the duration in seconds after the processes running
                                    in the pod are sent a termination signal and the time when the processes are
                                    forcibly halted with a kill signal. Set this value longer than the expected cleanup
                                    time for your process. If this value is nil, the pod's
                                    terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                                    spec. Value must be non-negative integer. The value zero indicates stop immediately
                                    via the kill signal (no opportunity to shut down). This is a beta field and
                                    requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                                    spec.terminationGracePeriodSeconds is used if unset.
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                                  format: int32
                                  type: integer
                              type: object
                          type: object
                        resourceLimits:
                          description: The most that it may use.
                          properties:
                            cpu:
                              description: A quantity, such as `500m`.
                              type: string
                            memory:
                              description: A quantity, such as `256Mi`.
                              type: string
                          type: object
                        resourceRequests:
                          description: What it is sure to get.
                          properties:
                            cpu:
                              description: A quantity, such as `500m`.
                              type: string
                            memory:
                              description: A quantity, such as `256Mi`.
                              type: string
                          type: object
                      type: object
                    description: The other containers' settings, by name.
                    type: object
                  task:
                    description: When a task runs.
                    properties:
                      disabled:
                        description: Stops new runs.
                        type: boolean
                      schedule:
                        description: When it runs.
                        properties:
                          cron:
                            description: A cron line of five fields.
                            type: string
                          timezone:
                            description: "An IANA time zone. Default: `Etc/UTC`."
                            type: string
                        required:
                        - cron
                        type: object
                    type: object
                  volumes:
                    description: Disks that outlive the pods.
                    items:
                      description: A disk of the component's own.
                      properties:
                        backup:
                          description: "How it is backed up. Default: as its Environment says."
                          properties:
                            enabled:
                              description: "`false` stops the backups by the schedule and before hooks. Default: true."
                              type: boolean
                            keep:
                              description: The scheduled backups that are kept.
                              properties:
                                daily:
                                  description: "The last one of each of this many days. Default: 7."
                                  format: int32
                                  maximum: 200
                                  minimum: 1
                                  type: integer
                                weekly:
                                  description: "The last one of each of this many weeks. Default: 4."
                                  format: int32
                                  maximum: 100
                                  minimum: 0
                                  type: integer
                              type: object
                            schedule:
                              description: "A cron line of five fields, in UTC. Default: once a night."
                              type: string
                          type: object
                        deletionPolicy:
                          description: "`Delete` lets the data go with the volume. Default: `Retain`."
                          enum:
                          - Retain
                          - Delete
                          type: string
                        mountPath:
                          description: The absolute path of its folder in the main container.
                          type: string
                        name:
                          description: Its name. The same name gets the same data back.
                          type: string
                        process:
                          description: "The one process that mounts it: `main`, or a worker. It is needed where there are `processes`."
                          type: string
                        size:
                          description: A quantity, such as `10Gi`. It can grow, and never shrink.
                          type: string
                        storageClass:
                          description: "Default: the cluster's."
                          type: string
                      required:
                      - name
                      - mountPath
                      - size
                      type: object
                    type: array
                type: object
              className:
                default: default
                description: The class.
                type: string
              composition:
                description: The copy of the Component's type and traits.
                properties:
                  componentType:
                    description: The ComponentType that runs it, in place of `type`. It can't be changed.
                    properties:
                      kind:
                        description: "Default: `ComponentType`."
                        enum:
                        - ComponentType
                        - ClusterComponentType
                        type: string
                      name:
                        description: Its `workloadType` and its name, such as `deployment/service`.
                        type: string
                    required:
                    - name
                    type: object
                  definitions:
                    additionalProperties:
                      type: string
                    description: The spec of each as JSON text, by its kind and name, such as `Trait/sidecar`.
                    type: object
                  parameters:
                    description: Values for that type's parameters.
                    x-kubernetes-preserve-unknown-fields: true
                  traits:
                    description: Its traits, in the order in which they apply.
                    items:
                      description: One use of a trait.
                      properties:
                        instanceName:
                          description: A name for this use, different from the component's others.
                          minLength: 1
                          type: string
                        kind:
                          description: "Default: `Trait`, and in a ClusterComponentType `ClusterTrait`."
                          enum:
                          - Trait
                          - ClusterTrait
                          type: string
                        name:
                          description: Its name.
                          minLength: 1
                          type: string
                        parameters:
                          description: Values for the trait's parameters.
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      - instanceName
                      type: object
                    type: array
                type: object
              environment:
                description: The environment.
                minLength: 1
                type: string
              inheritedApplication:
                description: The copy of `application` that travels with the Workload.
                properties:
                  alerts:
                    additionalProperties:
                      description: >-
                        One of `errorRate`, `latency`, `restarts` and `query`. The names `crashLoop`,
                        `outOfMemory` and `failedTask` take none.
                      properties:
                        disabled:
                          description: Switches it off.
                          type: boolean
                        errorRate:
                          description: The highest percent of the gateways' requests that may fail.
                          format: double
                          maximum: 100
                          minimum: 0
                          type: number
                        latency:
                          description: The longest that 95% of the gateways' requests may take, such as `500ms`.
                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                          type: string
                        over:
                          description: "The last while that those three are taken over. Default: `5m`."
                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                          type: string
                        query:
                          description: >-
                            PromQL as in an analysis. It fires while that gives any series, so write it as
                            `queue_length > 100`.
                          type: string
                        restarts:
                          description: The most restarts of its containers.
                          format: int32
                          minimum: 0
                          type: integer
                      type: object
                    description: When the project's notifications are told, by name.
                    type: object
                  aliases:
                    description: >-
                      Further host names inside the project, which lead straight to the pods, on
                      every port.
                    items:
                      type: string
                    type: array
                  args:
                    description: Replaces the image's arguments.
                    items:
                      type: string
                    type: array
                  availability:
                    description: A disruption budget, and where the pods are spread.
                    properties:
                      maxUnavailable:
                        description: "The pods, or the share of them, that a drain may take at once. Default: 1."
                        x-kubernetes-int-or-string: true
                      minAvailable:
                        description: The pods, or the share of them, that a drain of nodes must leave.
                        x-kubernetes-int-or-string: true
                      spread:
                        description: What the pods are spread over, as far as there is room.
                        items:
                          description: What pods are spread over.
                          enum:
                          - Node
                          - Zone
                          type: string
                        type: array
                    type: object
                  connections:
                    additionalProperties:
                      description: Something that a Workload uses.
                      properties:
                        inject:
                          description: How the containers learn the address.
                          properties:
                            env:
                              description: >-
                                Variables, whose values may use `{{ .host }}`, `.port`, `.scheme`, `.basePath`,
                                `.uri` and `.url`, or a Resource's outputs.
                              items:
                                description: A name with a value.
                                properties:
                                  name:
                                    description: The name.
                                    type: string
                                  value:
                                    description: The value.
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                          type: object
                        params:
                          additionalProperties:
                            type: string
                          description: "For an `api`: `componentName`, `endpoint`, and `projectName` (default: this project). For a `resource`: `name`."
                          type: object
                        type:
                          description: What is connected to.
                          enum:
                          - api
                          - resource
                          type: string
                      required:
                      - type
                      - inject
                      type: object
                    description: Connections of the type `resource`, by name, beside the Workload's.
                    type: object
                  domains:
                    description: >-
                      Further public addresses. Only in one environment's own settings, so that no
                      promotion carries them.
                    items:
                      description: A host of the user's own choice.
                      properties:
                        endpoint:
                          description: "The endpoint or API that answers. Default: the only public one."
                          type: string
                        host:
                          description: The host, such as `shop.example.com`.
                          type: string
                        path:
                          description: "The path that requests start with. Default: `/`."
                          type: string
                        tls:
                          description: >-
                            Where the certificate comes from. With `{}`, the plane gets and renews one by
                            ACME.
                          properties:
                            issuerRef:
                              description: A cert-manager issuer, which is asked for a Certificate.
                              properties:
                                kind:
                                  description: "`ClusterIssuer` or `Issuer`. Default: `ClusterIssuer`."
                                  type: string
                                name:
                                  description: The issuer.
                                  type: string
                              required:
                              - name
                              type: object
                            secretRef:
                              description: One of the project's Secrets, with `tls.crt` and `tls.key`.
                              type: string
                          type: object
                      required:
                      - host
                      - tls
                      type: object
                    type: array
                  env:
                    description: Environment variables. They win over `envFrom`.
                    items:
                      description: An environment variable.
                      properties:
                        key:
                          description: The variable's name.
                          type: string
                        value:
                          description: A plain value.
                          type: string
                        valueFrom:
                          description: A value from elsewhere.
                          properties:
                            configurationGroupRef:
                              description: A key of a ConfigurationGroup.
                              properties:
                                key:
                                  description: The key in it.
                                  type: string
                                name:
                                  description: The object.
                                  type: string
                              required:
                              - name
                              - key
                              type: object
                            secretRef:
                              description: A key of a Secret in the project's namespace on the plane.
                              properties:
                                key:
                                  description: The key in it.
                                  type: string
                                name:
                                  description: The object.
                                  type: string
                              required:
                              - name
                              - key
                              type: object
                          type: object
                      required:
                      - key
                      type: object
                    type: array
                  envFrom:
                    description: A variable for each key of a group or a Secret.
                    items:
                      description: A ConfigurationGroup or a Secret whose keys all become variables.
                      properties:
                        configurationGroupRef:
                          description: A ConfigurationGroup. Its keys are upper-cased, with `_` for other signs.
                          properties:
                            name:
                              description: The object.
                              type: string
                          required:
                          - name
                          type: object
                        secretRef:
                          description: A Secret in the project's namespace on the plane. Its keys are used as they are.
                          properties:
                            name:
                              description: The object.
                              type: string
                          required:
                          - name
                          type: object
                      type: object
                    type: array
                  fileMounts:
                    description: Single files.
                    items:
                      description: One file in the container.
                      properties:
                        mountPath:
                          description: The file's absolute path.
                          type: string
                        value:
                          description: Its content.
                          type: string
                        valueFrom:
                          description: Its content, from elsewhere.
                          properties:
                            configurationGroupRef:
                              description: A key of a ConfigurationGroup.
                              properties:
                                key:
                                  description: The key in it.
                                  type: string
                                name:
                                  description: The object.
                                  type: string
                              required:
                              - name
                              - key
                              type: object
                            secretRef:
                              description: A key of a Secret in the project's namespace on the plane.
                              properties:
                                key:
                                  description: The key in it.
                                  type: string
                                name:
                                  description: The object.
                                  type: string
                              required:
                              - name
                              - key
                              type: object
                          type: object
                      required:
                      - mountPath
                      type: object
                    type: array
                  fileMountsFrom:
                    description: A file for each key of a group or a Secret.
                    items:
                      description: A ConfigurationGroup or a Secret whose keys all become files.
                      properties:
                        configurationGroupRef:
                          description: A ConfigurationGroup.
                          properties:
                            mountPath:
                              description: The absolute path of the folder that gets the files.
                              type: string
                            name:
                              description: The object.
                              type: string
                          required:
                          - name
                          - mountPath
                          type: object
                        secretRef:
                          description: A Secret in the project's namespace on the plane.
                          properties:
                            mountPath:
                              description: The absolute path of the folder that gets the files.
                              type: string
                            name:
                              description: The object.
                              type: string
                          required:
                          - name
                          - mountPath
                          type: object
                      type: object
                    type: array
                  hooks:
                    description: Commands that run once for each version.
                    properties:
                      postDeploy:
                        description: Runs once the new version is healthy.
                        properties:
                          args:
                            description: Its arguments.
                            items:
                              type: string
                            type: array
                          command:
                            description: Replaces the image's entry point.
                            items:
                              type: string
                            type: array
                          timeout:
                            description: "How long it may take. Default: `10m`."
                            pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                            type: string
                        type: object
                      preDeploy:
                        description: Runs before anything else changes. If it fails, the old version goes on serving.
                        properties:
                          args:
                            description: Its arguments.
                            items:
                              type: string
                            type: array
                          command:
                            description: Replaces the image's entry point.
                            items:
                              type: string
                            type: array
                          timeout:
                            description: "How long it may take. Default: `10m`."
                            pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                            type: string
                        type: object
                    type: object
                  probes:
                    description: Health checks.
                    properties:
                      livenessProbe:
                        description: Restarts the container when it fails.
                        properties:
                          exec:
                            description: Exec specifies a command to execute in the container.
                            properties:
                              command:
                                description: >-
                                  Command is the command line to execute inside the container, the working
                                  directory for the command  is root ('/') in the container's filesystem. The command is
                                  simply exec'd, it is not run inside a shell, so traditional shell instructions
                                  ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                  shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                items:
                                  type: string
                                type: array
                            type: object
                          failureThreshold:
                            description: >-
                              Minimum consecutive failures for the probe to be considered failed after having
                              succeeded. Defaults to 3. Minimum value is 1.
                            format: int32
                            type: integer
                          grpc:
                            description: GRPC specifies a GRPC HealthCheckRequest.
                            properties:
                              port:
                                description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                format: int32
                                type: integer
                              service:
                                default: ""
                                description: >-
                                  Service is the name of the service to place in the gRPC HealthCheckRequest (see
                                  https://github.com/grpc/grpc/blob/master/doc/health-checking.md).  If this is
                                  not specified, the default behavior is defined by gRPC.
                                type: string
                            required:
                            - port
                            type: object
                          httpGet:
                            description: HTTPGet specifies an HTTP GET request to perform.
                            properties:
                              host:
                                description: >-
                                  Host name to connect to, defaults to the pod IP. You probably want to set
                                  "Host" in httpHeaders instead.
                                type: string
                              httpHeaders:
                                description: Custom headers to set in the request. HTTP allows repeated headers.
                                items:
                                  description: HTTPHeader describes a custom header to be used in HTTP probes
                                  properties:
                                    name:
                                      description: >-
                                        The header field name. This will be canonicalized upon output, so case-variant
                                        names will be understood as the same header.
                                      type: string
                                    value:
                                      description: The header field value
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              path:
                                description: Path to access on the HTTP server.
                                type: string
                              port:
                                description: >-
                                  Name or number of the port to access on the container. Number must be in the
                                  range 1 to 65535. Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                              scheme:
                                description: Scheme to use for connecting to the host. Defaults to HTTP.
                                type: string
                            required:
                            - port
                            type: object
                          initialDelaySeconds:
                            description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                            format: int32
                            type: integer
                          periodSeconds:
                            description: >-
                              How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                              value is 1.
                            format: int32
                            type: integer
                          successThreshold:
                            description: >-
                              Minimum consecutive successes for the probe to be considered successful after
                              having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                              1.
                            format: int32
                            type: integer
                          tcpSocket:
                            description: TCPSocket specifies a connection to a TCP port.
                            properties:
                              host:
                                description: "Optional: Host name to connect to, defaults to the pod IP."
                                type: string
                              port:
                                description: >-
                                  Number or name of the port to access on the container. Number must be in the
                                  range 1 to 65535. Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                            required:
                            - port
                            type: object
                          terminationGracePeriodSeconds:
                            description: >-
                              Optional duration in seconds the pod needs to terminate gracefully upon probe
                              failure. The grace period is the duration in seconds after the processes running
                              in the pod are sent a termination signal and the time when the processes are
                              forcibly halted with a kill signal. Set this value longer than the expected cleanup
                              time for your process. If this value is nil, the pod's
                              terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                              spec. Value must be non-negative integer. The value zero indicates stop immediately
                              via the kill signal (no opportunity to shut down). This is a beta field and
                              requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                              spec.terminationGracePeriodSeconds is used if unset.
                            format: int64
                            type: integer
                          timeoutSeconds:
                            description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                            format: int32
                            type: integer
                        type: object
                      readinessProbe:
                        description: Keeps traffic away while it fails.
                        properties:
                          exec:
                            description: Exec specifies a command to execute in the container.
                            properties:
                              command:
                                description: >-
                                  Command is the command line to execute inside the container, the working
                                  directory for the command  is root ('/') in the container's filesystem. The command is
                                  simply exec'd, it is not run inside a shell, so traditional shell instructions
                                  ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                  shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                items:
                                  type: string
                                type: array
                            type: object
                          failureThreshold:
                            description: >-
                              Minimum consecutive failures for the probe to be considered failed after having
                              succeeded. Defaults to 3. Minimum value is 1.
                            format: int32
                            type: integer
                          grpc:
                            description: GRPC specifies a GRPC HealthCheckRequest.
                            properties:
                              port:
                                description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                format: int32
                                type: integer
                              service:
                                default: ""
                                description: >-
                                  Service is the name of the service to place in the gRPC HealthCheckRequest (see
                                  https://github.com/grpc/grpc/blob/master/doc/health-checking.md).  If this is
                                  not specified, the default behavior is defined by gRPC.
                                type: string
                            required:
                            - port
                            type: object
                          httpGet:
                            description: HTTPGet specifies an HTTP GET request to perform.
                            properties:
                              host:
                                description: >-
                                  Host name to connect to, defaults to the pod IP. You probably want to set
                                  "Host" in httpHeaders instead.
                                type: string
                              httpHeaders:
                                description: Custom headers to set in the request. HTTP allows repeated headers.
                                items:
                                  description: HTTPHeader describes a custom header to be used in HTTP probes
                                  properties:
                                    name:
                                      description: >-
                                        The header field name. This will be canonicalized upon output, so case-variant
                                        names will be understood as the same header.
                                      type: string
                                    value:
                                      description: The header field value
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              path:
                                description: Path to access on the HTTP server.
                                type: string
                              port:
                                description: >-
                                  Name or number of the port to access on the container. Number must be in the
                                  range 1 to 65535. Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                              scheme:
                                description: Scheme to use for connecting to the host. Defaults to HTTP.
                                type: string
                            required:
                            - port
                            type: object
                          initialDelaySeconds:
                            description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                            format: int32
                            type: integer
                          periodSeconds:
                            description: >-
                              How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                              value is 1.
                            format: int32
                            type: integer
                          successThreshold:
                            description: >-
                              Minimum consecutive successes for the probe to be considered successful after
                              having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                              1.
                            format: int32
                            type: integer
                          tcpSocket:
                            description: TCPSocket specifies a connection to a TCP port.
                            properties:
                              host:
                                description: "Optional: Host name to connect to, defaults to the pod IP."
                                type: string
                              port:
                                description: >-
                                  Number or name of the port to access on the container. Number must be in the
                                  range 1 to 65535. Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                            required:
                            - port
                            type: object
                          terminationGracePeriodSeconds:
                            description: >-
                              Optional duration in seconds the pod needs to terminate gracefully upon probe
                              failure. The grace period is the duration in seconds after the processes running
                              in the pod are sent a termination signal and the time when the processes are
                              forcibly halted with a kill signal. Set this value longer than the expected cleanup
                              time for your process. If this value is nil, the pod's
                              terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                              spec. Value must be non-negative integer. The value zero indicates stop immediately
                              via the kill signal (no opportunity to shut down). This is a beta field and
                              requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                              spec.terminationGracePeriodSeconds is used if unset.
                            format: int64
                            type: integer
                          timeoutSeconds:
                            description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                            format: int32
                            type: integer
                        type: object
                      startupProbe:
                        description: Holds the other two back until it has passed once.
                        properties:
                          exec:
                            description: Exec specifies a command to execute in the container.
                            properties:
                              command:
                                description: >-
                                  Command is the command line to execute inside the container, the working
                                  directory for the command  is root ('/') in the container's filesystem. The command is
                                  simply exec'd, it is not run inside a shell, so traditional shell instructions
                                  ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                  shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                items:
                                  type: string
                                type: array
                            type: object
                          failureThreshold:
                            description: >-
                              Minimum consecutive failures for the probe to be considered failed after having
                              succeeded. Defaults to 3. Minimum value is 1.
                            format: int32
                            type: integer
                          grpc:
                            description: GRPC specifies a GRPC HealthCheckRequest.
                            properties:
                              port:
                                description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                format: int32
                                type: integer
                              service:
                                default: ""
                                description: >-
                                  Service is the name of the service to place in the gRPC HealthCheckRequest (see
                                  https://github.com/grpc/grpc/blob/master/doc/health-checking.md).  If this is
                                  not specified, the default behavior is defined by gRPC.
                                type: string
                            required:
                            - port
                            type: object
                          httpGet:
                            description: HTTPGet specifies an HTTP GET request to perform.
                            properties:
                              host:
                                description: >-
                                  Host name to connect to, defaults to the pod IP. You probably want to set
                                  "Host" in httpHeaders instead.
                                type: string
                              httpHeaders:
                                description: Custom headers to set in the request. HTTP allows repeated headers.
                                items:
                                  description: HTTPHeader describes a custom header to be used in HTTP probes
                                  properties:
                                    name:
                                      description: >-
                                        The header field name. This will be canonicalized upon output, so case-variant
                                        names will be understood as the same header.
                                      type: string
                                    value:
                                      description: The header field value
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              path:
                                description: Path to access on the HTTP server.
                                type: string
                              port:
                                description: >-
                                  Name or number of the port to access on the container. Number must be in the
                                  range 1 to 65535. Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                              scheme:
                                description: Scheme to use for connecting to the host. Defaults to HTTP.
                                type: string
                            required:
                            - port
                            type: object
                          initialDelaySeconds:
                            description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                            format: int32
                            type: integer
                          periodSeconds:
                            description: >-
                              How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                              value is 1.
                            format: int32
                            type: integer
                          successThreshold:
                            description: >-
                              Minimum consecutive successes for the probe to be considered successful after
                              having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                              1.
                            format: int32
                            type: integer
                          tcpSocket:
                            description: TCPSocket specifies a connection to a TCP port.
                            properties:
                              host:
                                description: "Optional: Host name to connect to, defaults to the pod IP."
                                type: string
                              port:
                                description: >-
                                  Number or name of the port to access on the container. Number must be in the
                                  range 1 to 65535. Name must be an IANA_SVC_NAME.
                                x-kubernetes-int-or-string: true
                            required:
                            - port
                            type: object
                          terminationGracePeriodSeconds:
                            description: >-
                              Optional duration in seconds the pod needs to terminate gracefully upon probe
                              failure. The grace period is the duration in seconds after the processes running
                              in the pod are sent a termination signal and the time when the processes are
                              forcibly halted with a kill signal. Set this value longer than the expected cleanup
                              time for your process. If this value is nil, the pod's
                              terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                              spec. Value must be non-negative integer. The value zero indicates stop immediately
                              via the kill signal (no opportunity to shut down). This is a beta field and
                              requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                              spec.terminationGracePeriodSeconds is used if unset.
                            format: int64
                            type: integer
                          timeoutSeconds:
                            description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                            format: int32
                            type: integer
                        type: object
                    type: object
                  processes:
                    additionalProperties:
                      description: >-
                        Further pods with the component's image, configuration, connections and
                        version. They have no port.
                      properties:
                        args:
                          description: Replaces the arguments.
                          items:
                            type: string
                          type: array
                        command:
                          description: Replaces the entry point, and drops the arguments.
                          items:
                            type: string
                          type: array
                        disabled:
                          description: Switches it off.
                          type: boolean
                        env:
                          description: Variables, which win over the component's.
                          items:
                            description: An environment variable.
                            properties:
                              key:
                                description: The variable's name.
                                type: string
                              value:
                                description: A plain value.
                                type: string
                              valueFrom:
                                description: A value from elsewhere.
                                properties:
                                  configurationGroupRef:
                                    description: A key of a ConfigurationGroup.
                                    properties:
                                      key:
                                        description: The key in it.
                                        type: string
                                      name:
                                        description: The object.
                                        type: string
                                    required:
                                    - name
                                    - key
                                    type: object
                                  secretRef:
                                    description: A key of a Secret in the project's namespace on the plane.
                                    properties:
                                      key:
                                        description: The key in it.
                                        type: string
                                      name:
                                        description: The object.
                                        type: string
                                    required:
                                    - name
                                    - key
                                    type: object
                                type: object
                            required:
                            - key
                            type: object
                          type: array
                        replicas:
                          description: "The number of pods, where no autoscaler decides. Default: 1."
                          format: int32
                          minimum: 0
                          type: integer
                        resourceLimits:
                          description: "The most that it may use. Default: the component's."
                          properties:
                            cpu:
                              description: A quantity, such as `500m`.
                              type: string
                            memory:
                              description: A quantity, such as `256Mi`.
                              type: string
                          type: object
                        resourceRequests:
                          description: "What it is sure to get. Default: the component's, unless it has limits of its own."
                          properties:
                            cpu:
                              description: A quantity, such as `500m`.
                              type: string
                            memory:
                              description: A quantity, such as `256Mi`.
                              type: string
                          type: object
                        restartedAt:
                          description: A new value replaces its pods.
                          type: string
                        scaling:
                          description: Autoscaling.
                          properties:
                            hpa:
                              description: A HorizontalPodAutoscaler.
                              properties:
                                cpuThreshold:
                                  description: The CPU use to aim for, in percent of the request.
                                  format: int32
                                  type: integer
                                maxReplicas:
                                  description: The most pods.
                                  format: int32
                                  type: integer
                                memoryThreshold:
                                  description: The memory use to aim for, in percent of the request.
                                  format: int32
                                  type: integer
                                minReplicas:
                                  description: "The fewest pods. Default: 1."
                                  format: int32
                                  type: integer
                              type: object
                            s2z:
                              description: Scaling to zero. Not done; reported when set.
                              properties:
                                maxReplicas:
                                  description: The most pods.
                                  format: int32
                                  type: integer
                                queueLength:
                                  description: The requests that may wait for each pod.
                                  format: int32
                                  type: integer
                              type: object
                          type: object
                        schedule:
                          description: >-
                            A cron line of five fields. With it, the process runs to its end at those
                            times, and not all the time.
                          type: string
                        timeout:
                          description: "How long a scheduled run may take. Default: `1h`."
                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                          type: string
                        timezone:
                          description: "The schedule's IANA time zone. Default: `Etc/UTC`."
                          type: string
                      type: object
                    description: Workers and scheduled commands beside the main process, by name.
                    type: object
                  replicas:
                    description: "The number of pods, where no autoscaler decides. Default: the class's, or 1."
                    format: int32
                    minimum: 0
                    type: integer
                  resourceLimits:
                    description: The most that the container may use.
                    properties:
                      cpu:
                        description: A quantity, such as `500m`.
                        type: string
                      memory:
                        description: A quantity, such as `256Mi`.
                        type: string
                    type: object
                  resourceRequests:
                    description: What the container is sure to get.
                    properties:
                      cpu:
                        description: A quantity, such as `500m`.
                        type: string
                      memory:
                        description: A quantity, such as `256Mi`.
                        type: string
                    type: object
                  rollout:
                    description: "How a new version takes over. Default: by the class's rolling update."
                    properties:
                      blueGreen:
                        description: Starts the new version beside the old, and then moves all traffic at once.
                        properties:
                          analysis:
                            description: What must pass before the switch.
                            properties:
                              job:
                                description: A command in the project's namespace, which passes by exiting with 0.
                                properties:
                                  args:
                                    description: Its arguments.
                                    items:
                                      type: string
                                    type: array
                                  command:
                                    description: Replaces the image's entry point.
                                    items:
                                      type: string
                                    type: array
                                  image:
                                    description: >-
                                      The image. It gets the query's placeholders as `PAVANE_NAMESPACE`,
                                      `PAVANE_SERVICE` and so on.
                                    minLength: 1
                                    type: string
                                  timeout:
                                    description: "How long it may take. Default: `10m`."
                                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                    type: string
                                required:
                                - image
                                type: object
                              name:
                                description: What messages call it.
                                type: string
                              prometheus:
                                description: A query to the DataPlane's `prometheus`.
                                properties:
                                  count:
                                    description: "How many measurements must pass. Default: 3."
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  interval:
                                    description: "The time before each. Default: `30s`."
                                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                    type: string
                                  max:
                                    description: The highest value that passes.
                                    format: double
                                    type: number
                                  min:
                                    description: The lowest value that passes.
                                    format: double
                                    type: number
                                  query:
                                    description: >-
                                      PromQL, which may hold `{{ .namespace }}`, `.service`, `.project`, `.component`
                                      and `.environment`.
                                    type: string
                                required:
                                - query
                                type: object
                              traffic:
                                description: The gateway's errors and latency, compared with the stable version's.
                                properties:
                                  duration:
                                    description: "The shortest time that passes. Default: `1m`."
                                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                    type: string
                                  requests:
                                    description: "The fewest requests that pass. Default: 100."
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  timeout:
                                    description: "How long to wait for those requests. Default: `30m`."
                                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                    type: string
                                type: object
                            type: object
                          pause:
                            description: How long to wait before the switch, or `manual`.
                            type: string
                        type: object
                      canary:
                        description: Moves the gateways' traffic to the new version step by step.
                        properties:
                          steps:
                            description: After the last, the new version replaces the old. With none, it does so at once.
                            items:
                              description: "One step: a weight, a pause or an analysis."
                              properties:
                                analysis:
                                  description: What must pass.
                                  properties:
                                    job:
                                      description: A command in the project's namespace, which passes by exiting with 0.
                                      properties:
                                        args:
                                          description: Its arguments.
                                          items:
                                            type: string
                                          type: array
                                        command:
                                          description: Replaces the image's entry point.
                                          items:
                                            type: string
                                          type: array
                                        image:
                                          description: >-
                                            The image. It gets the query's placeholders as `PAVANE_NAMESPACE`,
                                            `PAVANE_SERVICE` and so on.
                                          minLength: 1
                                          type: string
                                        timeout:
                                          description: "How long it may take. Default: `10m`."
                                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                          type: string
                                      required:
                                      - image
                                      type: object
                                    name:
                                      description: What messages call it.
                                      type: string
                                    prometheus:
                                      description: A query to the DataPlane's `prometheus`.
                                      properties:
                                        count:
                                          description: "How many measurements must pass. Default: 3."
                                          format: int32
                                          minimum: 1
                                          type: integer
                                        interval:
                                          description: "The time before each. Default: `30s`."
                                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                          type: string
                                        max:
                                          description: The highest value that passes.
                                          format: double
                                          type: number
                                        min:
                                          description: The lowest value that passes.
                                          format: double
                                          type: number
                                        query:
                                          description: >-
                                            PromQL, which may hold `{{ .namespace }}`, `.service`, `.project`, `.component`
                                            and `.environment`.
                                          type: string
                                      required:
                                      - query
                                      type: object
                                    traffic:
                                      description: The gateway's errors and latency, compared with the stable version's.
                                      properties:
                                        duration:
                                          description: "The shortest time that passes. Default: `1m`."
                                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                          type: string
                                        requests:
                                          description: "The fewest requests that pass. Default: 100."
                                          format: int32
                                          minimum: 1
                                          type: integer
                                        timeout:
                                          description: "How long to wait for those requests. Default: `30m`."
                                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                          type: string
                                      type: object
                                  type: object
                                pause:
                                  description: How long to wait, such as `10m`, or `manual`.
                                  type: string
                                weight:
                                  description: The percent of the gateways' requests that the new version gets from now on.
                                  format: int32
                                  maximum: 100
                                  minimum: 0
                                  type: integer
                              type: object
                            type: array
                        type: object
                    type: object
                  scaling:
                    description: Autoscaling.
                    properties:
                      hpa:
                        description: A HorizontalPodAutoscaler.
                        properties:
                          cpuThreshold:
                            description: The CPU use to aim for, in percent of the request.
                            format: int32
                            type: integer
                          maxReplicas:
                            description: The most pods.
                            format: int32
                            type: integer
                          memoryThreshold:
                            description: The memory use to aim for, in percent of the request.
                            format: int32
                            type: integer
                          minReplicas:
                            description: "The fewest pods. Default: 1."
                            format: int32
                            type: integer
                        type: object
                      s2z:
                        description: Scaling to zero. Not done; reported when set.
                        properties:
                          maxReplicas:
                            description: The most pods.
                            format: int32
                            type: integer
                          queueLength:
                            description: The requests that may wait for each pod.
                            format: int32
                            type: integer
                        type: object
                    type: object
                  serviceAccount:
                    description: An account of the component's own, for a cloud identity.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: The ServiceAccount's annotations. The class must allow each.
                        type: object
                    type: object
                  sidecars:
                    additionalProperties:
                      description: The settings of a container other than the main one.
                      properties:
                        probes:
                          description: Health checks.
                          properties:
                            livenessProbe:
                              description: Restarts the container when it fails.
                              properties:
                                exec:
                                  description: Exec specifies a command to execute in the container.
                                  properties:
                                    command:
                                      description: >-
                                        Command is the command line to execute inside the container, the working
                                        directory for the command  is root ('/') in the container's filesystem. The command is
                                        simply exec'd, it is not run inside a shell, so traditional shell instructions
                                        ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                        shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  description: >-
                                    Minimum consecutive failures for the probe to be considered failed after having
                                    succeeded. Defaults to 3. Minimum value is 1.
                                  format: int32
                                  type: integer
                                grpc:
                                  description: GRPC specifies a GRPC HealthCheckRequest.
                                  properties:
                                    port:
                                      description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      description: >-
                                        Service is the name of the service to place in the gRPC HealthCheckRequest (see
                                        https://github.com/grpc/grpc/blob/master/doc/health-checking.md).  If this is
                                        not specified, the default behavior is defined by gRPC.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  description: HTTPGet specifies an HTTP GET request to perform.
                                  properties:
                                    host:
                                      description: >-
                                        Host name to connect to, defaults to the pod IP. You probably want to set
                                        "Host" in httpHeaders instead.
                                      type: string
                                    httpHeaders:
                                      description: Custom headers to set in the request. HTTP allows repeated headers.
                                      items:
                                        description: HTTPHeader describes a custom header to be used in HTTP probes
                                        properties:
                                          name:
                                            description: >-
                                              The header field name. This will be canonicalized upon output, so case-variant
                                              names will be understood as the same header.
                                            type: string
                                          value:
                                            description: The header field value
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      description: Path to access on the HTTP server.
                                      type: string
                                    port:
                                      description: >-
                                        Name or number of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                    scheme:
                                      description: Scheme to use for connecting to the host. Defaults to HTTP.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  description: >-
                                    How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                                    value is 1.
                                  format: int32
                                  type: integer
                                successThreshold:
                                  description: >-
                                    Minimum consecutive successes for the probe to be considered successful after
                                    having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                                    1.
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  description: TCPSocket specifies a connection to a TCP port.
                                  properties:
                                    host:
                                      description: "Optional: Host name to connect to, defaults to the pod IP."
                                      type: string
                                    port:
                                      description: >-
                                        Number or name of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  description: >-
                                    Optional duration in seconds the pod needs to terminate gracefully upon probe
                                    failure. The grace period is the duration in seconds after the processes running
                                    in the pod are sent a termination signal and the time when the processes are
                                    forcibly halted with a kill signal. Set this value longer than the expected cleanup
                                    time for your process. If this value is nil, the pod's
                                    terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                                    spec. Value must be non-negative integer. The value zero indicates stop immediately
                                    via the kill signal (no opportunity to shut down). This is a beta field and
                                    requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                                    spec.terminationGracePeriodSeconds is used if unset.
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                                  format: int32
                                  type: integer
                              type: object
                            readinessProbe:
                              description: Keeps traffic away while it fails.
                              properties:
                                exec:
                                  description: Exec specifies a command to execute in the container.
                                  properties:
                                    command:
                                      description: >-
                                        Command is the command line to execute inside the container, the working
                                        directory for the command  is root ('/') in the container's filesystem. The command is
                                        simply exec'd, it is not run inside a shell, so traditional shell instructions
                                        ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                        shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  description: >-
                                    Minimum consecutive failures for the probe to be considered failed after having
                                    succeeded. Defaults to 3. Minimum value is 1.
                                  format: int32
                                  type: integer
                                grpc:
                                  description: GRPC specifies a GRPC HealthCheckRequest.
                                  properties:
                                    port:
                                      description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      description: >-
                                        Service is the name of the service to place in the gRPC HealthCheckRequest (see
                                        https://github.com/grpc/grpc/blob/master/doc/health-checking.md).  If this is
                                        not specified, the default behavior is defined by gRPC.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  description: HTTPGet specifies an HTTP GET request to perform.
                                  properties:
                                    host:
                                      description: >-
                                        Host name to connect to, defaults to the pod IP. You probably want to set
                                        "Host" in httpHeaders instead.
                                      type: string
                                    httpHeaders:
                                      description: Custom headers to set in the request. HTTP allows repeated headers.
                                      items:
                                        description: HTTPHeader describes a custom header to be used in HTTP probes
                                        properties:
                                          name:
                                            description: >-
                                              The header field name. This will be canonicalized upon output, so case-variant
                                              names will be understood as the same header.
                                            type: string
                                          value:
                                            description: The header field value
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      description: Path to access on the HTTP server.
                                      type: string
                                    port:
                                      description: >-
                                        Name or number of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                    scheme:
                                      description: Scheme to use for connecting to the host. Defaults to HTTP.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  description: >-
                                    How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                                    value is 1.
                                  format: int32
                                  type: integer
                                successThreshold:
                                  description: >-
                                    Minimum consecutive successes for the probe to be considered successful after
                                    having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                                    1.
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  description: TCPSocket specifies a connection to a TCP port.
                                  properties:
                                    host:
                                      description: "Optional: Host name to connect to, defaults to the pod IP."
                                      type: string
                                    port:
                                      description: >-
                                        Number or name of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  description: >-
                                    Optional duration in seconds the pod needs to terminate gracefully upon probe
                                    failure. The grace period is the duration in seconds after the processes running
                                    in the pod are sent a termination signal and the time when the processes are
                                    forcibly halted with a kill signal. Set this value longer than the expected cleanup
                                    time for your process. If this value is nil, the pod's
                                    terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                                    spec. Value must be non-negative integer. The value zero indicates stop immediately
                                    via the kill signal (no opportunity to shut down). This is a beta field and
                                    requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                                    spec.terminationGracePeriodSeconds is used if unset.
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                                  format: int32
                                  type: integer
                              type: object
                            startupProbe:
                              description: Holds the other two back until it has passed once.
                              properties:
                                exec:
                                  description: Exec specifies a command to execute in the container.
                                  properties:
                                    command:
                                      description: >-
                                        Command is the command line to execute inside the container, the working
                                        directory for the command  is root ('/') in the container's filesystem. The command is
                                        simply exec'd, it is not run inside a shell, so traditional shell instructions
                                        ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                        shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  description: >-
                                    Minimum consecutive failures for the probe to be considered failed after having
                                    succeeded. Defaults to 3. Minimum value is 1.
                                  format: int32
                                  type: integer
                                grpc:
                                  description: GRPC specifies a GRPC HealthCheckRequest.
                                  properties:
                                    port:
                                      description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      description: >-
                                        Service is the name of the service to place in the gRPC HealthCheckRequest (see
                                        https://github.com/grpc/grpc/blob/master/doc/health-checking.md).  If this is
                                        not specified, the default behavior is defined by gRPC.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  description: HTTPGet specifies an HTTP GET request to perform.
                                  properties:
                                    host:
                                      description: >-
                                        Host name to connect to, defaults to the pod IP. You probably want to set
                                        "Host" in httpHeaders instead.
                                      type: string
                                    httpHeaders:
                                      description: Custom headers to set in the request. HTTP allows repeated headers.
                                      items:
                                        description: HTTPHeader describes a custom header to be used in HTTP probes
                                        properties:
                                          name:
                                            description: >-
                                              The header field name. This will be canonicalized upon output, so case-variant
                                              names will be understood as the same header.
                                            type: string
                                          value:
                                            description: The header field value
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      description: Path to access on the HTTP server.
                                      type: string
                                    port:
                                      description: >-
                                        Name or number of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                    scheme:
                                      description: Scheme to use for connecting to the host. Defaults to HTTP.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  description: >-
                                    How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                                    value is 1.
                                  format: int32
                                  type: integer
                                successThreshold:
                                  description: >-
                                    Minimum consecutive successes for the probe to be considered successful after
                                    having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                                    1.
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  description: TCPSocket specifies a connection to a TCP port.
                                  properties:
                                    host:
                                      description: "Optional: Host name to connect to, defaults to the pod IP."
                                      type: string
                                    port:
                                      description: >-
                                        Number or name of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  description: >-
                                    Optional duration in seconds the pod needs to terminate gracefully upon probe
                                    failure. The grace period is the duration in seconds after the processes running
                                    in the pod are sent a termination signal and the time when the processes are
                                    forcibly halted with a kill signal. Set this value longer than the expected cleanup
                                    time for your process. If this value is nil, the pod's
                                    terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                                    spec. Value must be non-negative integer. The value zero indicates stop immediately
                                    via the kill signal (no opportunity to shut down). This is a beta field and
                                    requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                                    spec.terminationGracePeriodSeconds is used if unset.
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                                  format: int32
                                  type: integer
                              type: object
                          type: object
                        resourceLimits:
                          description: The most that it may use.
                          properties:
                            cpu:
                              description: A quantity, such as `500m`.
                              type: string
                            memory:
                              description: A quantity, such as `256Mi`.
                              type: string
                          type: object
                        resourceRequests:
                          description: What it is sure to get.
                          properties:
                            cpu:
                              description: A quantity, such as `500m`.
                              type: string
                            memory:
                              description: A quantity, such as `256Mi`.
                              type: string
                          type: object
                      type: object
                    description: The other containers' settings, by name.
                    type: object
                  task:
                    description: When a task runs.
                    properties:
                      disabled:
                        description: Stops new runs.
                        type: boolean
                      schedule:
                        description: When it runs.
                        properties:
                          cron:
                            description: A cron line of five fields.
                            type: string
                          timezone:
                            description: "An IANA time zone. Default: `Etc/UTC`."
                            type: string
                        required:
                        - cron
                        type: object
                    type: object
                  volumes:
                    description: Disks that outlive the pods.
                    items:
                      description: A disk of the component's own.
                      properties:
                        backup:
                          description: "How it is backed up. Default: as its Environment says."
                          properties:
                            enabled:
                              description: "`false` stops the backups by the schedule and before hooks. Default: true."
                              type: boolean
                            keep:
                              description: The scheduled backups that are kept.
                              properties:
                                daily:
                                  description: "The last one of each of this many days. Default: 7."
                                  format: int32
                                  maximum: 200
                                  minimum: 1
                                  type: integer
                                weekly:
                                  description: "The last one of each of this many weeks. Default: 4."
                                  format: int32
                                  maximum: 100
                                  minimum: 0
                                  type: integer
                              type: object
                            schedule:
                              description: "A cron line of five fields, in UTC. Default: once a night."
                              type: string
                          type: object
                        deletionPolicy:
                          description: "`Delete` lets the data go with the volume. Default: `Retain`."
                          enum:
                          - Retain
                          - Delete
                          type: string
                        mountPath:
                          description: The absolute path of its folder in the main container.
                          type: string
                        name:
                          description: Its name. The same name gets the same data back.
                          type: string
                        process:
                          description: "The one process that mounts it: `main`, or a worker. It is needed where there are `processes`."
                          type: string
                        size:
                          description: A quantity, such as `10Gi`. It can grow, and never shrink.
                          type: string
                        storageClass:
                          description: "Default: the cluster's."
                          type: string
                      required:
                      - name
                      - mountPath
                      - size
                      type: object
                    type: array
                type: object
              overrides:
                additionalProperties:
                  type: boolean
                description: Not used; reported when set.
                type: object
              owner:
                description: The component.
                properties:
                  componentName:
                    description: The component's name.
                    minLength: 1
                    type: string
                  projectName:
                    description: The project's name.
                    minLength: 1
                    type: string
                required:
                - projectName
                - componentName
                type: object
              pinnedGroups:
                additionalProperties:
                  description: The values of a group that a rollback restored.
                  properties:
                    configurations:
                      description: The values to use in their place.
                      items:
                        description: One key of a group, with its values.
                        properties:
                          key:
                            description: The key.
                            type: string
                          values:
                            description: "Its values: an environment's own wins over its group's, and that over one that names neither."
                            items:
                              description: A key's value in some environments.
                              properties:
                                environment:
                                  description: The environment that this value is for.
                                  type: string
                                environmentGroupRef:
                                  description: The environment group that this value is for.
                                  type: string
                                value:
                                  description: A plain value.
                                  type: string
                                vaultKey:
                                  description: >-
                                    A path in Vault, whose key `value` is read on the plane. `path#key` reads
                                    another key, and `path#key#3` a version.
                                  type: string
                              type: object
                            type: array
                        required:
                        - key
                        type: object
                      type: array
                    replaces:
                      description: A hash of the values that the group had here at the rollback.
                      type: string
                  required:
                  - replaces
                  type: object
                description: >-
                  ConfigurationGroups' values that a rollback restored, by the group's name. Each
                  goes when that group next changes here.
                type: object
              pinnedImages:
                additionalProperties:
                  type: string
                description: >-
                  The digests that a promotion or a rollback carried, by the image's name. The
                  pods pull exactly those.
                type: object
              releaseState:
                default: Active
                description: "`Suspend` stops the pods; `Undeploy` removes the objects from the plane."
                enum:
                - Active
                - Suspend
                - Undeploy
                type: string
              restartedAt:
                description: A new value replaces the pods, and tries a failed hook again.
                type: string
              revisionHistoryLimit:
                description: "How many specs that became Ready are kept for rollbacks. Default: 10."
                format: int32
                minimum: 0
                type: integer
              timeout:
                description: The copy of `timeout`.
                x-kubernetes-int-or-string: true
              workloadSpec:
                description: The copy of the Workload that runs here.
                properties:
                  connections:
                    additionalProperties:
                      description: Something that a Workload uses.
                      properties:
                        inject:
                          description: How the containers learn the address.
                          properties:
                            env:
                              description: >-
                                Variables, whose values may use `{{ .host }}`, `.port`, `.scheme`, `.basePath`,
                                `.uri` and `.url`, or a Resource's outputs.
                              items:
                                description: A name with a value.
                                properties:
                                  name:
                                    description: The name.
                                    type: string
                                  value:
                                    description: The value.
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                          type: object
                        params:
                          additionalProperties:
                            type: string
                          description: "For an `api`: `componentName`, `endpoint`, and `projectName` (default: this project). For a `resource`: `name`."
                          type: object
                        type:
                          description: What is connected to.
                          enum:
                          - api
                          - resource
                          type: string
                      required:
                      - type
                      - inject
                      type: object
                    description: Other components' endpoints, and Resources, that the containers use, by name.
                    type: object
                  containers:
                    additionalProperties:
                      description: One container.
                      properties:
                        args:
                          description: Replaces the image's arguments.
                          items:
                            type: string
                          type: array
                        command:
                          description: Replaces the image's entry point.
                          items:
                            type: string
                          type: array
                        env:
                          description: Environment variables.
                          items:
                            description: An environment variable.
                            properties:
                              key:
                                description: The variable's name.
                                type: string
                              value:
                                description: A plain value.
                                type: string
                              valueFrom:
                                description: A value from elsewhere.
                                properties:
                                  configurationGroupRef:
                                    description: A key of a ConfigurationGroup.
                                    properties:
                                      key:
                                        description: The key in it.
                                        type: string
                                      name:
                                        description: The object.
                                        type: string
                                    required:
                                    - name
                                    - key
                                    type: object
                                  secretRef:
                                    description: A key of a Secret in the project's namespace on the plane.
                                    properties:
                                      key:
                                        description: The key in it.
                                        type: string
                                      name:
                                        description: The object.
                                        type: string
                                    required:
                                    - name
                                    - key
                                    type: object
                                type: object
                            required:
                            - key
                            type: object
                          type: array
                        image:
                          description: The image.
                          minLength: 1
                          type: string
                      required:
                      - image
                      type: object
                    description: The containers, by name. Ports go on `main`, else on the first by name.
                    type: object
                  endpoints:
                    additionalProperties:
                      description: A port that a Workload serves.
                      properties:
                        basePath:
                          description: "For a ComponentType: the path that the container serves under."
                          type: string
                        displayName:
                          description: "For a ComponentType: a name for people."
                          type: string
                        port:
                          description: The port that the container listens on.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        schema:
                          description: The interface's description, kept for catalogues.
                          properties:
                            content:
                              description: Its text.
                              type: string
                            type:
                              description: Its language, such as REST or gRPC.
                              type: string
                          type: object
                        targetPort:
                          description: "For a ComponentType: the container's port, where the Service has another. Default: `port`."
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        type:
                          description: The protocol.
                          enum:
                          - HTTP
                          - REST
                          - gRPC
                          - GraphQL
                          - Websocket
                          - TCP
                          - UDP
                          type: string
                        visibility:
                          description: "For a ComponentType: `namespace` admits the organization's other projects, `internal` is its gateway, and `external` the public one."
                          items:
                            description: >-
                              Who may reach an endpoint of a component that has a `componentType`, besides
                              its own project.
                            enum:
                            - project
                            - namespace
                            - internal
                            - external
                            type: string
                          type: array
                      required:
                      - type
                      - port
                      type: object
                    description: What the containers serve, by name.
                    type: object
                type: object
            required:
            - owner
            - environment
            - workloadSpec
            type: object
          status:
            description: What the controller last saw.
            properties:
              address:
                description: The widest address of the first endpoint that has one.
                type: string
              conditions:
                description: "`Ready`, `Stalled` when only an edit can help, and those of the kind."
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation that this condition speaks of.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  type: object
                type: array
              endpoints:
                description: Each endpoint's addresses, sorted by name.
                items:
                  description: One endpoint's addresses.
                  properties:
                    domains:
                      description: Its addresses on the component's own domains.
                      items:
                        description: Where an endpoint is reached.
                        properties:
                          basePath:
                            description: The path that requests start with.
                            type: string
                          host:
                            description: The host.
                            type: string
                          port:
                            description: The port.
                            format: int32
                            type: integer
                          scheme:
                            description: The scheme; none for TCP and UDP.
                            type: string
                          uri:
                            description: All of it in one.
                            type: string
                        required:
                        - host
                        - port
                        type: object
                      type: array
                    name:
                      description: The endpoint.
                      type: string
                    organization:
                      description: Its address for the organization.
                      properties:
                        basePath:
                          description: The path that requests start with.
                          type: string
                        host:
                          description: The host.
                          type: string
                        port:
                          description: The port.
                          format: int32
                          type: integer
                        scheme:
                          description: The scheme; none for TCP and UDP.
                          type: string
                        uri:
                          description: All of it in one.
                          type: string
                      required:
                      - host
                      - port
                      type: object
                    project:
                      description: Its address inside the project.
                      properties:
                        basePath:
                          description: The path that requests start with.
                          type: string
                        host:
                          description: The host.
                          type: string
                        port:
                          description: The port.
                          format: int32
                          type: integer
                        scheme:
                          description: The scheme; none for TCP and UDP.
                          type: string
                        uri:
                          description: All of it in one.
                          type: string
                      required:
                      - host
                      - port
                      type: object
                    public:
                      description: Its address for everyone.
                      properties:
                        basePath:
                          description: The path that requests start with.
                          type: string
                        host:
                          description: The host.
                          type: string
                        port:
                          description: The port.
                          format: int32
                          type: integer
                        scheme:
                          description: The scheme; none for TCP and UDP.
                          type: string
                        uri:
                          description: All of it in one.
                          type: string
                      required:
                      - host
                      - port
                      type: object
                    type:
                      description: Its protocol.
                      type: string
                  required:
                  - name
                  - type
                  type: object
                type: array
              format:
                description: The format of stored objects that its spec has been brought to.
                format: int32
                type: integer
              formerHosts:
                description: >-
                  The hosts under which OpenChoreo served it. They answer beside its own until
                  `pavane migrate --finish`.
                items:
                  description: A host under which OpenChoreo served a component.
                  properties:
                    host:
                      description: The host.
                      type: string
                    public:
                      description: Whether it is on the public gateway, and not the organization's.
                      type: boolean
                  required:
                  - host
                  type: object
                type: array
              hookTargets:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: >-
                  The data and the image that each of those hooks is for. With others, it runs
                  again.
                type: object
              hooksRun:
                description: The last 100 hooks that have succeeded here, by their Jobs' names.
                items:
                  type: string
                type: array
              image:
                description: The main image of the version that serves.
                type: string
              lastAbort:
                description: The Rollout's UID and attempt of the last abort that has been entered.
                type: string
              lastRollback:
                description: The generation of the last rollback that has been entered.
                format: int64
                type: integer
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
              parked:
                description: >-
                  The objects of the stable version, while it is undeployed and another version
                  waits or was aborted.
                items:
                  description: One object of a Release.
                  properties:
                    id:
                      description: A name for this entry, different from the others'.
                      minLength: 1
                      type: string
                    object:
                      description: The whole object.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - id
                  - object
                  type: object
                type: array
              renderedDigest:
                description: A hash of the objects that the conditions speak of.
                type: string
              resourcesInUse:
                description: >-
                  The Resources that it connects to, with those of an earlier version that may
                  still run.
                items:
                  type: string
                type: array
              revision:
                description: The newest spec that became Ready, and is kept for rollbacks.
                properties:
                  digest:
                    description: A hash of the spec, and one of the ConfigurationGroups' values in use.
                    type: string
                  number:
                    description: Its number, from 1.
                    format: int64
                    type: integer
                  since:
                    description: When it became Ready.
                    format: date-time
                    type: string
                required:
                - number
                - digest
                type: object
              versions:
                description: The last 20 versions. The one that is asked for is the last.
                items:
                  description: One version.
                  properties:
                    author:
                      description: Who asked for it.
                      type: string
                    cause:
                      description: Why its hook failed, or why it was aborted or rolled back.
                      type: string
                    content:
                      description: A hash of what a promotion carries of it.
                      type: string
                    digests:
                      additionalProperties:
                        type: string
                      description: The digest that each container ran, or is pinned to.
                      type: object
                    fate:
                      description: What became of it.
                      enum:
                      - Waiting
                      - Migrating
                      - HookFailed
                      - Trying
                      - Starting
                      - Serving
                      - Replaced
                      - Dropped
                      - Aborted
                      - RolledBack
                      type: string
                    id:
                      description: A hash of its pods. Their number and a restart don't change it.
                      type: string
                    image:
                      description: Its main image.
                      type: string
                    isWayBack:
                      description: Whether it is on its way back, and so takes no canary's steps.
                      type: boolean
                    revision:
                      description: The revision that it last became Ready as.
                      format: int64
                      type: integer
                    settings:
                      description: A hash of its `application`, with the environment's own settings.
                      type: string
                    values:
                      description: A hash of the groups' values that it uses.
                      type: string
                  required:
                  - id
                  - fate
                  type: object
                type: array
            type: object
        type: object
    selectableFields:
    - jsonPath: .spec.owner.componentName
    - jsonPath: .spec.owner.projectName
    served: true
    storage: true
    subresources:
      status: {}
