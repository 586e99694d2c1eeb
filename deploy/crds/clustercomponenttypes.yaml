# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustercomponenttypes.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: ClusterComponentType
    listKind: ClusterComponentTypeList
    plural: clustercomponenttypes
    shortNames:
    - cct
    - ccts
    singular: clustercomponenttype
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.workloadType
      name: Workload
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A ComponentType for every organization. Its objects may be outside the
          project's namespace.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: >-
              A ComponentType for every organization. Its objects may be outside the
              project's namespace.
            properties:
              allowedTraits:
                description: "The traits that a Component may add. Default: none."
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
              allowedWorkflows:
                description: OpenChoreo's build workflows. Not used.
                items:
                  description: One of OpenChoreo's workflows.
                  properties:
                    kind:
                      description: Workflow or ClusterWorkflow.
                      type: string
                    name:
                      description: Its name.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              environmentConfigs:
                description: What each environment sets, in its ComponentSettings.
                properties:
                  openAPIV3Schema:
                    description: JSON Schema. A `$ref` names an entry of its `$defs`.
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              parameters:
                description: What a Component sets. It travels with a promotion.
                properties:
                  openAPIV3Schema:
                    description: JSON Schema. A `$ref` names an entry of its `$defs`.
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              postRenderValidations:
                description: Rules that must hold for the objects, after every trait.
                items:
                  description: A rule for some of the rendered objects, which sees each as `resource`.
                  properties:
                    forEach:
                      description: "`${…}` that gives a list, or a map as `{key, value}` by key. Default: once."
                      type: string
                    message:
                      description: What the user is told.
                      minLength: 1
                      type: string
                    rule:
                      description: "`${…}`, which must give true."
                      type: string
                    target:
                      description: The objects.
                      properties:
                        group:
                          description: "Their API group. Empty: any."
                          type: string
                        kind:
                          description: Their kind.
                          type: string
                        mustMatch:
                          description: "Whether it fails where there is none. Default: true."
                          type: boolean
                        version:
                          description: Their API version.
                          type: string
                        where:
                          description: "`${…}` that picks among them, and sees each as `resource`."
                          type: string
                      required:
                      - group
                      - version
                      - kind
                      type: object
                    targetPlane:
                      description: "Pavane has no observability plane, and leaves out what is for one. Default: `dataplane`."
                      enum:
                      - dataplane
                      - observabilityplane
                      type: string
                    var:
                      description: The variable that holds each item.
                      type: string
                    when:
                      description: "`${…}` that says whether it applies. Default: always."
                      type: string
                  required:
                  - target
                  - rule
                  - message
                  type: object
                type: array
              preRenderValidations:
                description: Rules that must hold before anything is rendered.
                items:
                  description: A rule, and what to say when it does not hold.
                  properties:
                    message:
                      description: What the user is told.
                      minLength: 1
                      type: string
                    rule:
                      description: "`${…}`, which must give true."
                      type: string
                  required:
                  - rule
                  - message
                  type: object
                type: array
              resources:
                description: The objects of one component in one environment.
                items:
                  description: One of a type's objects.
                  properties:
                    forEach:
                      description: "`${…}` that gives a list, or a map as `{key, value}` by key. Default: once."
                      type: string
                    id:
                      description: >-
                        A name for this entry, different from the others'. That of the workload is the
                        `workloadType`.
                      minLength: 1
                      type: string
                    includeWhen:
                      description: "`${…}` that says whether it is made. Default: always."
                      type: string
                    targetPlane:
                      description: "Pavane has no observability plane, and leaves out what is for one. Default: `dataplane`."
                      enum:
                      - dataplane
                      - observabilityplane
                      type: string
                    template:
                      description: Any Kubernetes object.
                      x-kubernetes-preserve-unknown-fields: true
                    var:
                      description: The variable that holds each item.
                      type: string
                  required:
                  - id
                  - template
                  type: object
                type: array
              traits:
                description: The traits that every component of this type has.
                items:
                  description: >-
                    A trait that a type brings. Its values are templates, and see what the type
                    does.
                  properties:
                    environmentConfigs:
                      description: Values for the trait's `environmentConfigs`.
                      x-kubernetes-preserve-unknown-fields: true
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
              validations:
                description: The older name of `preRenderValidations`. Give only one of the two.
                items:
                  description: A rule, and what to say when it does not hold.
                  properties:
                    message:
                      description: What the user is told.
                      minLength: 1
                      type: string
                    rule:
                      description: "`${…}`, which must give true."
                      type: string
                  required:
                  - rule
                  - message
                  type: object
                type: array
              workloadType:
                description: What runs the pods. It can't be changed.
                enum:
                - deployment
                - statefulset
                - cronjob
                - job
                - proxy
                type: string
            required:
            - workloadType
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
