# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: environments.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: Environment
    listKind: EnvironmentList
    plural: environments
    shortNames:
    - env
    - envs
    singular: environment
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .spec.dataPlaneRef
      name: Plane
      type: string
    - jsonPath: .spec.isProduction
      name: Production
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A stage that components are deployed to, on one data plane.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: A stage that components are deployed to, on one data plane.
            properties:
              access:
                description: Who may do what in every project's namespace in this environment.
                items:
                  description: Who has a role.
                  properties:
                    groups:
                      description: Groups, as the clusters know them.
                      items:
                        type: string
                      type: array
                    role:
                      description: Kubernetes' `view`, `edit` or `admin`.
                      enum:
                      - viewer
                      - oncall
                      - developer
                      - admin
                      type: string
                    users:
                      description: Users, as the clusters know them.
                      items:
                        type: string
                      type: array
                  required:
                  - role
                  type: object
                type: array
              backup:
                description: How Resources and volumes here are backed up, unless they say otherwise.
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
              dataPlaneRef:
                description: "The DataPlane. Default: `default`."
                type: string
              freezes:
                description: The times in which nothing changes here but by a rollback.
                items:
                  description: Either `from` and `until`, or `cron` and `duration`.
                  properties:
                    cron:
                      description: When each window begins.
                      type: string
                    duration:
                      description: How long each lasts.
                      pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                      type: string
                    from:
                      description: A date, such as `2030-12-20`, or a date and time, such as `2030-12-20T18:00`.
                      type: string
                    reason:
                      description: What a refusal says.
                      type: string
                    timezone:
                      description: "An IANA time zone. Default: `Etc/UTC`."
                      type: string
                    until:
                      description: The same. A date means the end of that day.
                      type: string
                  type: object
                type: array
              gateway:
                description: Host names and keys for routes.
                properties:
                  dnsPrefix:
                    description: "The first label of host names. Default: the environment's name."
                    type: string
                  security:
                    description: How tokens are verified.
                    properties:
                      remoteJwks:
                        description: The keys for Endpoints' `oauth2` policies.
                        properties:
                          uri:
                            description: The key set's URL.
                            type: string
                        required:
                        - uri
                        type: object
                    type: object
                type: object
              isProduction:
                description: >-
                  Guards what runs here against deletion, and limits projects' own access to
                  reading.
                type: boolean
              quota:
                description: Limits for each project's namespace in this environment.
                properties:
                  defaults:
                    description: What a container gets that asks for nothing.
                    properties:
                      limits:
                        additionalProperties:
                          description: >-
                            IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                            YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                            This allows you to have, for example, a JSON field that can accept a name or number.
                          x-kubernetes-int-or-string: true
                        description: Default limits, by resource.
                        type: object
                      requests:
                        additionalProperties:
                          description: >-
                            IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                            YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                            This allows you to have, for example, a JSON field that can accept a name or number.
                          x-kubernetes-int-or-string: true
                        description: Default requests, by resource.
                        type: object
                    type: object
                  hard:
                    additionalProperties:
                      description: >-
                        IntOrString is a type that can hold an int32 or a string.  When used in JSON or
                        YAML marshalling and unmarshalling, it produces or consumes the inner type. 
                        This allows you to have, for example, a JSON field that can accept a name or number.
                      x-kubernetes-int-or-string: true
                    description: A ResourceQuota's `hard` limits.
                    type: object
                type: object
            type: object
          status:
            description: What the controller last saw.
            properties:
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
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
