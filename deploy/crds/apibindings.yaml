# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apibindings.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: APIBinding
    listKind: APIBindingList
    plural: apibindings
    singular: apibinding
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .spec.environmentName
      name: Environment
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
        description: Exposes an API in one environment.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Exposes an API in one environment.
            properties:
              apiClassName:
                description: The APIClass, in place of the API's own.
                minLength: 1
                type: string
              apiName:
                description: The API.
                minLength: 1
                type: string
              environmentName:
                description: The environment.
                minLength: 1
                type: string
              releaseState:
                default: Active
                description: "`Suspend` and `Undeploy` remove the routes."
                enum:
                - Active
                - Suspend
                - Undeploy
                type: string
            required:
            - apiName
            - apiClassName
            - environmentName
            type: object
          status:
            description: What the controller last saw.
            properties:
              address:
                description: The widest URL that reaches the API.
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
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
