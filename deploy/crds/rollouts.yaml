# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rollouts.pavane.dev
spec:
  group: pavane.dev
  names:
    categories:
    - pavane
    kind: Rollout
    listKind: RolloutList
    plural: rollouts
    singular: rollout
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
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.candidate.image
      name: Candidate
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          The change of version of one Binding or Deployment that has
          `application.rollout`. Pavane makes it, and writes all but `command`.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: >-
              The change of version of one Binding or Deployment that has
              `application.rollout`. Pavane makes it, and writes all but `command`.
            properties:
              attempt:
                description: Counts up with each new candidate, and each change of the steps.
                format: int64
                type: integer
              candidate:
                description: The version that is being tried.
                properties:
                  image:
                    description: Its main image.
                    type: string
                  replaces:
                    description: The same of the version that it would replace.
                    type: string
                  service:
                    description: The Service that leads to it alone.
                    type: string
                  version:
                    description: A hash of its pods.
                    type: string
                required:
                - version
                - replaces
                - image
                - service
                type: object
              command:
                description: What a person has asked for.
                properties:
                  action:
                    description: "`Advance` ends a pause; `SkipSteps` skips all that are left, analyses too; `Retry` tries an aborted version again."
                    enum:
                    - Advance
                    - SkipSteps
                    - Abort
                    - Retry
                    type: string
                  attempt:
                    description: The attempt that it is for.
                    format: int64
                    type: integer
                  step:
                    description: The step that `Advance` is for.
                    format: uint32
                    minimum: 0
                    type: integer
                required:
                - action
                - attempt
                type: object
              earlier:
                description: >-
                  The versions that served before the stable one, as format 2 stored them. They
                  move to its owner's `status.versions`.
                items:
                  type: string
                type: array
              environment:
                description: The environment.
                type: string
              overridesFreeze:
                description: Whether the candidate was let through a freeze.
                type: boolean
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
              steps:
                description: The steps.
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
            required:
            - owner
            - environment
            - attempt
            type: object
          status:
            description: What the controller last saw.
            properties:
              attempt:
                description: The attempt that the rest speaks of.
                format: int64
                type: integer
              cause:
                description: Why it was aborted.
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
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
              phase:
                description: >-
                  The steps are `Progressing`. Then the stable pods are replaced, and the
                  candidate's own are drained.
                enum:
                - Progressing
                - Replacing
                - Draining
                - Complete
                - Aborted
                type: string
              since:
                description: When the pause began.
                format: date-time
                type: string
              step:
                description: The step that is under way, from 0.
                format: uint32
                minimum: 0
                type: integer
              weight:
                description: The candidate's percent of the requests.
                format: int32
                type: integer
            type: object
        type: object
    selectableFields:
    - jsonPath: .spec.owner.componentName
    - jsonPath: .spec.owner.projectName
    served: true
    storage: true
    subresources:
      status: {}
