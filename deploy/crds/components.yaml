# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: components.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: Component
    listKind: ComponentList
    plural: components
    shortNames:
    - comp
    - comps
    singular: component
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
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One deployable unit of a project.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: One deployable unit of a project.
            properties:
              build:
                description: How to build it from source.
                properties:
                  args:
                    additionalProperties:
                      type: string
                    description: Values for the Dockerfile's `ARG`s. They can be read from the image.
                    type: object
                  repository:
                    description: The source. Without it, only `pavane deploy` builds the component.
                    properties:
                      appPath:
                        description: The application's folder in the repository.
                        type: string
                      revision:
                        description: What to check out.
                        properties:
                          branch:
                            description: "The branch. Default: the repository's default branch."
                            type: string
                          commit:
                            description: A commit, which wins over the branch.
                            type: string
                        type: object
                      secretRef:
                        description: >-
                          A Secret with the project's label that holds `token`, or `ssh-privatekey` and
                          `known_hosts`.
                        type: string
                      url:
                        description: The git URL.
                        type: string
                    required:
                    - url
                    - revision
                    - appPath
                    type: object
                  secrets:
                    description: What a `RUN --mount=type=secret,id=<key>` can read.
                    items:
                      description: A key of one of the project's Secrets.
                      properties:
                        key:
                          description: The key, which is also the secret's `id` in the Dockerfile.
                          pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*$
                          type: string
                        name:
                          description: The Secret.
                          type: string
                      required:
                      - name
                      - key
                      type: object
                    type: array
                  templateRef:
                    description: How to build it.
                    properties:
                      engine:
                        description: "`argo`, `tekton` or `job`. Default: `argo`, or `job` where the plane has no Argo and that engine has the template."
                        type: string
                      name:
                        description: The template.
                        type: string
                      parameters:
                        description: The template's own parameters.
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
                    required:
                    - name
                    type: object
                  trigger:
                    description: What starts a Build by itself.
                    properties:
                      onPush:
                        description: Builds each push to `repository.revision.branch`.
                        type: boolean
                      paths:
                        description: "Folders, files or patterns such as `api/**/*.go`, from the repository's root. Default: every file."
                        items:
                          type: string
                        type: array
                      pollInterval:
                        description: "How often the git host is asked. Default: never with a webhook, else `1m`."
                        pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                        type: string
                      previews:
                        description: Gives each pull request a build and an address of its own.
                        properties:
                          max:
                            description: "The most at a time. Default: 5."
                            format: int32
                            minimum: 0
                            type: integer
                          ttl:
                            description: "How long one lasts after the last push. Default: `72h`."
                            pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                            type: string
                        type: object
                      provider:
                        description: "The git host's kind. Default: as its name or its webhooks say."
                        enum:
                        - github
                        - gitlab
                        - gitea
                        type: string
                      webhookSecretRef:
                        description: >-
                          One of the project's Secrets, whose key `secret` the git host signs its
                          webhooks with.
                        type: string
                    type: object
                  workload:
                    description: What the built Workload has beside the image.
                    properties:
                      componentName:
                        description: "The one of the Component's two names by which what runs it refers to it. Default: its logical name."
                        type: string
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
                        description: Its connections, beside those of `workload.yaml`.
                        type: object
                      endpoints:
                        additionalProperties:
                          description: A port that a Workload serves.
                          properties:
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
                          required:
                          - type
                          - port
                          type: object
                        description: Its ports, unless `workload.yaml` lists some.
                        type: object
                      name:
                        description: "Its name. Default: that in `workload.yaml`, or else the component's."
                        type: string
                    type: object
                required:
                - templateRef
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
              type:
                description: >-
                  Service, WebApplication, ScheduledTask, ManualTask, APIProxy, or another type
                  that runs as a service.
                type: string
            required:
            - owner
            - type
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
