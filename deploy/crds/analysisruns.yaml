# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: analysisruns.pavane.dev
spec:
  group: pavane.dev
  names:
    categories:
    - pavane
    kind: AnalysisRun
    listKind: AnalysisRunList
    plural: analysisruns
    singular: analysisrun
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
        description: One analysis, for a step of a Rollout or for a Promotion. Pavane makes it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: One analysis, for a step of a Rollout or for a Promotion. Pavane makes it.
            properties:
              analysis:
                description: What is measured.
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
              environment:
                description: The environment.
                type: string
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
              service:
                description: The Service of the version that is judged.
                type: string
            required:
            - owner
            - environment
            - service
            - analysis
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
              finding:
                description: What was last seen.
                type: string
              measured:
                description: The measurements that have passed.
                format: int32
                type: integer
              measuredAt:
                description: When the last was made.
                format: date-time
                type: string
              missed:
                description: The queries in a row that gave no data.
                format: int32
                type: integer
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
              passed:
                description: Set once it has ended.
                type: boolean
            type: object
        type: object
    selectableFields:
    - jsonPath: .spec.owner.componentName
    - jsonPath: .spec.owner.projectName
    served: true
    storage: true
    subresources:
      status: {}
