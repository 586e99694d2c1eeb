# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resources.pavane.dev
spec:
  group: pavane.dev
  names:
    categories:
    - pavane
    kind: Resource
    listKind: ResourceList
    plural: resources
    singular: resource
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .spec.owner.projectName
      name: Project
      type: string
    - jsonPath: .spec.className
      name: Class
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Something that a project's components depend on. Each environment gets an
          instance when one of them connects.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: >-
              Something that a project's components depend on. Each environment gets an
              instance when one of them connects.
            properties:
              backup:
                description: "How its instances are backed up. Default: as each one's Environment says."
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
              className:
                description: The ResourceClass. It can't be changed.
                minLength: 1
                type: string
              deletionPolicy:
                description: "`Delete` lets the data go with the Resource. Default: `Retain`."
                enum:
                - Retain
                - Delete
                type: string
              overrides:
                additionalProperties:
                  additionalProperties:
                    x-kubernetes-preserve-unknown-fields: true
                  type: object
                description: Other values for some of them, by environment.
                type: object
              owner:
                description: The project.
                properties:
                  projectName:
                    description: The project's name.
                    minLength: 1
                    type: string
                required:
                - projectName
                type: object
              parameters:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: Values for the class's parameters.
                type: object
            required:
            - owner
            - className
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
              instances:
                description: One for each environment that has an instance.
                items:
                  description: A Resource in one environment.
                  properties:
                    cause:
                      description: Why it is not healthy now.
                      properties:
                        message:
                          description: A sentence, for people.
                          type: string
                        reason:
                          description: One word, for programs.
                          type: string
                      required:
                      - reason
                      - message
                      type: object
                    dataId:
                      description: A hash of its claims' UIDs, which changes when its data begins anew.
                      type: string
                    environment:
                      description: The environment.
                      type: string
                    provisioned:
                      description: Whether it has ever been healthy, which is what its consumers wait for.
                      type: boolean
                  required:
                  - environment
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
