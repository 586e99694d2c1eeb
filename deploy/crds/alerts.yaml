# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: alerts.pavane.dev
spec:
  group: pavane.dev
  names:
    categories:
    - pavane
    kind: Alert
    listKind: AlertList
    plural: alerts
    singular: alert
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.environment
      name: Environment
      type: string
    - jsonPath: .spec.rule
      name: Rule
      type: string
    - jsonPath: .spec.ended
      name: Ended
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An alert that fires, or has lately ended. Pavane makes it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: An alert that fires, or has lately ended. Pavane makes it.
            properties:
              ended:
                description: When it ended.
                format: date-time
                type: string
              environment:
                description: The environment.
                type: string
              message:
                description: What was seen when it began.
                type: string
              owner:
                description: >-
                  The project. The label `openchoreo.dev/component` names the component, if it is
                  about one.
                properties:
                  projectName:
                    description: The project's name.
                    minLength: 1
                    type: string
                required:
                - projectName
                type: object
              reason:
                description: The cause, as one word for programs.
                type: string
              rule:
                description: Its name in `application.alerts`, or the claim that is nearly full.
                type: string
              since:
                description: When it began.
                format: date-time
                type: string
            required:
            - owner
            - environment
            - rule
            - reason
            - message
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
