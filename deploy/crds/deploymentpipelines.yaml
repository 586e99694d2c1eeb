# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deploymentpipelines.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: DeploymentPipeline
    listKind: DeploymentPipelineList
    plural: deploymentpipelines
    shortNames:
    - deppipe
    - deppipes
    singular: deploymentpipeline
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The order of environments, and which promotions need approval.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The order of environments, and which promotions need approval.
            properties:
              promotionPaths:
                description: >-
                  The allowed promotions. The source that is no path's target is the first
                  environment.
                items:
                  description: The environments that one environment promotes to.
                  properties:
                    sourceEnvironmentRef:
                      description: The environment to promote from.
                      type: string
                    targetEnvironmentRefs:
                      description: The environments to promote to.
                      items:
                        description: An environment that is promoted to, with its rules.
                        properties:
                          autoPromote:
                            description: Asks for a Promotion of each version that is Ready in the source.
                            properties:
                              soak:
                                description: "How long a version must have been Ready in the source. Default: `0`."
                                pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                                type: string
                            type: object
                          autoRollback:
                            description: >-
                              Undoes a promotion whose version is Degraded before it is Ready, or in the ten
                              minutes after.
                            type: boolean
                          isManualApprovalRequired:
                            description: The same as `requiresApproval`.
                            type: boolean
                          name:
                            description: The environment.
                            type: string
                          requiresApproval:
                            description: Only a user with the verb `approve` on that Environment may deploy there.
                            type: boolean
                          verify:
                            description: What must pass in the source before a Promotion moves anything.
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
                        required:
                        - name
                        type: object
                      type: array
                  required:
                  - sourceEnvironmentRef
                  type: object
                type: array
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
