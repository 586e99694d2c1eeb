# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: serviceclasses.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: ServiceClass
    listKind: ServiceClassList
    plural: serviceclasses
    singular: serviceclass
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The base of the Services that name it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The base of the Services that name it.
            properties:
              deploymentTemplate:
                description: A Kubernetes Deployment's spec.
                x-kubernetes-preserve-unknown-fields: true
              serviceTemplate:
                description: A Kubernetes Service's spec.
                x-kubernetes-preserve-unknown-fields: true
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
