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
              allows:
                description: What `application` may ask for.
                properties:
                  maxReplicas:
                    description: "The most pods. Default: any number."
                    format: int32
                    type: integer
                  maxResources:
                    description: "The highest request or limit of a container. Default: any."
                    properties:
                      cpu:
                        description: A quantity, such as `500m`.
                        type: string
                      memory:
                        description: A quantity, such as `256Mi`.
                        type: string
                    type: object
                  maxVolumeSize:
                    description: "The largest volume. Default: any."
                    type: string
                  serviceAccountAnnotations:
                    additionalProperties:
                      type: string
                    description: "Each annotation that an account may have, with the form of its value, in which `*` is any text, and `{project}` and `{environment}` are those. Default: none."
                    type: object
                  storageClasses:
                    description: "The storage classes that a volume may name. Default: any."
                    items:
                      type: string
                    type: array
                  traits:
                    description: "The traits that a Component of a built-in type may have. Default: none."
                    items:
                      description: A trait, by name.
                      properties:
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
                      required:
                      - name
                      type: object
                    type: array
                type: object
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
