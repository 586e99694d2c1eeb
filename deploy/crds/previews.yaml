# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: previews.pavane.dev
spec:
  group: pavane.dev
  names:
    categories:
    - pavane
    kind: Preview
    listKind: PreviewList
    plural: previews
    singular: preview
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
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
        description: >-
          One pull request's version of a component, in the first environment. Pavane
          makes it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: >-
              One pull request's version of a component, in the first environment. Pavane
              makes it.
            properties:
              commit:
                description: The commit to run.
                type: string
              number:
                description: The pull request.
                format: int64
                type: integer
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
              repository:
                description: The repository's host and path.
                type: string
            required:
            - owner
            - repository
            - number
            - commit
            type: object
          status:
            description: What the controller last saw.
            properties:
              address:
                description: The widest address of the first endpoint that has one.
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
              endpoints:
                description: Each endpoint's addresses.
                items:
                  description: One endpoint's addresses.
                  properties:
                    domains:
                      description: Its addresses on the component's own domains.
                      items:
                        description: Where an endpoint is reached.
                        properties:
                          basePath:
                            description: The path that requests start with.
                            type: string
                          host:
                            description: The host.
                            type: string
                          port:
                            description: The port.
                            format: int32
                            type: integer
                          scheme:
                            description: The scheme; none for TCP and UDP.
                            type: string
                          uri:
                            description: All of it in one.
                            type: string
                        required:
                        - host
                        - port
                        type: object
                      type: array
                    name:
                      description: The endpoint.
                      type: string
                    organization:
                      description: Its address for the organization.
                      properties:
                        basePath:
                          description: The path that requests start with.
                          type: string
                        host:
                          description: The host.
                          type: string
                        port:
                          description: The port.
                          format: int32
                          type: integer
                        scheme:
                          description: The scheme; none for TCP and UDP.
                          type: string
                        uri:
                          description: All of it in one.
                          type: string
                      required:
                      - host
                      - port
                      type: object
                    project:
                      description: Its address inside the project.
                      properties:
                        basePath:
                          description: The path that requests start with.
                          type: string
                        host:
                          description: The host.
                          type: string
                        port:
                          description: The port.
                          format: int32
                          type: integer
                        scheme:
                          description: The scheme; none for TCP and UDP.
                          type: string
                        uri:
                          description: All of it in one.
                          type: string
                      required:
                      - host
                      - port
                      type: object
                    public:
                      description: Its address for everyone.
                      properties:
                        basePath:
                          description: The path that requests start with.
                          type: string
                        host:
                          description: The host.
                          type: string
                        port:
                          description: The port.
                          format: int32
                          type: integer
                        scheme:
                          description: The scheme; none for TCP and UDP.
                          type: string
                        uri:
                          description: All of it in one.
                          type: string
                      required:
                      - host
                      - port
                      type: object
                    type:
                      description: Its protocol.
                      type: string
                  required:
                  - name
                  - type
                  type: object
                type: array
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
              posted:
                description: The address that has been posted on the pull request.
                type: string
            type: object
        type: object
    selectableFields:
    - jsonPath: .spec.owner.componentName
    - jsonPath: .spec.owner.projectName
    served: true
    storage: true
    subresources:
      status: {}
