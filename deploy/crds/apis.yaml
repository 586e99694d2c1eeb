# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apis.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: API
    listKind: APIList
    plural: apis
    singular: api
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
        description: An API of a component, exposed wherever an APIBinding names it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: An API of a component, exposed wherever an APIBinding names it.
            properties:
              className:
                default: default
                description: The APIClass whose policies apply.
                type: string
              environmentName:
                description: The environment whose address `status.address` shows.
                minLength: 1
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
              rest:
                description: "The backend and its reach. Default: the endpoint of the same name, for the project only."
                properties:
                  backend:
                    description: Where requests go.
                    properties:
                      basePath:
                        description: The path that the container serves the API under.
                        type: string
                      port:
                        description: The container's port.
                        format: int32
                        type: integer
                    required:
                    - port
                    type: object
                  exposeLevels:
                    description: "Project, Organization, Public. Default: Project."
                    items:
                      type: string
                    type: array
                type: object
              timeout:
                description: "The longest that a response may take, such as `30s`; `0` for no limit, as streams need. Default: the Service's, else the gateway's."
                x-kubernetes-int-or-string: true
              type:
                description: HTTP, REST, GraphQL, Websocket or gRPC.
                type: string
            required:
            - owner
            - environmentName
            - type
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
    selectableFields:
    - jsonPath: .spec.owner.componentName
    - jsonPath: .spec.owner.projectName
    served: true
    storage: true
    subresources:
      status: {}
