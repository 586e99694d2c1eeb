# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloads.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: Workload
    listKind: WorkloadList
    plural: workloads
    singular: workload
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .spec.owner.componentName
      name: Component
      type: string
    - jsonPath: .spec.containers.*.image
      name: Image
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "What a component runs: containers, the endpoints that they serve, and those that they call."
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: "What a component runs: containers, the endpoints that they serve, and those that they call."
            properties:
              connections:
                additionalProperties:
                  description: Something that a Workload uses.
                  properties:
                    inject:
                      description: How the containers learn the address.
                      properties:
                        env:
                          description: >-
                            Variables, whose values may use `{{ .host }}`, `.port`, `.scheme`, `.basePath`,
                            `.uri` and `.url`, or a Resource's outputs.
                          items:
                            description: A name with a value.
                            properties:
                              name:
                                description: The name.
                                type: string
                              value:
                                description: The value.
                                type: string
                            required:
                            - name
                            - value
                            type: object
                          type: array
                      type: object
                    params:
                      additionalProperties:
                        type: string
                      description: "For an `api`: `componentName`, `endpoint`, and `projectName` (default: this project). For a `resource`: `name`."
                      type: object
                    type:
                      description: What is connected to.
                      enum:
                      - api
                      - resource
                      type: string
                  required:
                  - type
                  - inject
                  type: object
                description: Other components' endpoints, and Resources, that the containers use, by name.
                type: object
              containers:
                additionalProperties:
                  description: One container.
                  properties:
                    args:
                      description: Replaces the image's arguments.
                      items:
                        type: string
                      type: array
                    command:
                      description: Replaces the image's entry point.
                      items:
                        type: string
                      type: array
                    env:
                      description: Environment variables.
                      items:
                        description: An environment variable.
                        properties:
                          key:
                            description: The variable's name.
                            type: string
                          value:
                            description: A plain value.
                            type: string
                          valueFrom:
                            description: A value from elsewhere.
                            properties:
                              configurationGroupRef:
                                description: A key of a ConfigurationGroup.
                                properties:
                                  key:
                                    description: The key in it.
                                    type: string
                                  name:
                                    description: The object.
                                    type: string
                                required:
                                - name
                                - key
                                type: object
                              secretRef:
                                description: A key of a Secret in the project's namespace on the plane.
                                properties:
                                  key:
                                    description: The key in it.
                                    type: string
                                  name:
                                    description: The object.
                                    type: string
                                required:
                                - name
                                - key
                                type: object
                            type: object
                        required:
                        - key
                        type: object
                      type: array
                    image:
                      description: The image.
                      minLength: 1
                      type: string
                  required:
                  - image
                  type: object
                description: The containers, by name. Ports go on `main`, else on the first by name.
                type: object
              endpoints:
                additionalProperties:
                  description: A port that a Workload serves.
                  properties:
                    basePath:
                      description: "For a ComponentType: the path that the container serves under."
                      type: string
                    displayName:
                      description: "For a ComponentType: a name for people."
                      type: string
                    port:
                      description: The port that the container listens on.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    schema:
                      description: The interface's description, kept for catalogues.
                      properties:
                        content:
                          description: Its text.
                          type: string
                        type:
                          description: Its language, such as REST or gRPC.
                          type: string
                      type: object
                    targetPort:
                      description: "For a ComponentType: the container's port, where the Service has another. Default: `port`."
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    type:
                      description: The protocol.
                      enum:
                      - HTTP
                      - REST
                      - gRPC
                      - GraphQL
                      - Websocket
                      - TCP
                      - UDP
                      type: string
                    visibility:
                      description: "For a ComponentType: `namespace` admits the organization's other projects, `internal` is its gateway, and `external` the public one."
                      items:
                        description: >-
                          Who may reach an endpoint of a component that has a `componentType`, besides
                          its own project.
                        enum:
                        - project
                        - namespace
                        - internal
                        - external
                        type: string
                      type: array
                  required:
                  - type
                  - port
                  type: object
                description: What the containers serve, by name.
                type: object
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
            required:
            - owner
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
    selectableFields:
    - jsonPath: .spec.owner.componentName
    - jsonPath: .spec.owner.projectName
    served: true
    storage: true
    subresources:
      status: {}
