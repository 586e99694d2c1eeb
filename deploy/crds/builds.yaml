# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: builds.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: Build
    listKind: BuildList
    plural: builds
    singular: build
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.imageStatus.image
      name: Image
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          One run that turns a revision of a repository, or an uploaded folder, into an
          image.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: >-
              One run that turns a revision of a repository, or an uploaded folder, into an
              image.
            properties:
              args:
                additionalProperties:
                  type: string
                description: Values for the Dockerfile's `ARG`s. They can be read from the image.
                type: object
              folder:
                description: The source, if `pavane deploy` uploads it.
                properties:
                  bytes:
                    description: The archive's size.
                    format: int64
                    minimum: 1
                    type: integer
                  commit:
                    description: The commit that the folder had checked out, as its sender says.
                    pattern: ^[0-9a-f]{40,64}$
                    type: string
                  digest:
                    description: The archive's SHA-256, in hexadecimal. The run takes no other.
                    pattern: ^[0-9a-f]{64}$
                    type: string
                  modified:
                    description: Whether its files differed from that commit's.
                    type: boolean
                required:
                - digest
                - bytes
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
              repository:
                description: The source, unless that is a folder.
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
                    description: Its ports, unless `workload.yaml` lists some.
                    type: object
                  name:
                    description: "Its name. Default: that in `workload.yaml`, or else the component's."
                    type: string
                type: object
            required:
            - owner
            - templateRef
            type: object
          status:
            description: What the controller last saw.
            properties:
              commit:
                description: The commit that was built, if the template gives a result named `commit`.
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
              imageStatus:
                description: What was built.
                properties:
                  image:
                    description: The image.
                    type: string
                required:
                - image
                type: object
              lastHandledReconcileAt:
                description: The last value of `pavane.dev/reconcile-at` that was acted on.
                type: string
              lost:
                description: >-
                  The claims and passwords that somebody else deleted, and that no restore has
                  mended.
                items:
                  type: string
                type: array
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
              otherPlanes:
                description: Further planes that hold objects of this owner, as during a move.
                items:
                  description: The objects on one plane.
                  properties:
                    plane:
                      description: The plane.
                      properties:
                        build:
                          description: Whether it is a BuildPlane.
                          type: boolean
                        name:
                          description: Its `metadata.name`.
                          type: string
                        namespace:
                          description: Its namespace.
                          type: string
                      required:
                      - namespace
                      - name
                      type: object
                    resources:
                      description: The objects.
                      items:
                        description: One object on a plane.
                        properties:
                          absent:
                            description: Whether every attempt to create it was refused.
                            type: boolean
                          cause:
                            description: Why it is not healthy, left out where the whole would not fit.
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
                          content:
                            description: "What tells whether it has changed since: the digest of what was applied, or a Secret's resource version."
                            type: string
                          dataId:
                            description: "For a claim that has taken another's place: what tells its data from other data."
                            type: string
                          digests:
                            additionalProperties:
                              type: string
                            description: "For a component's healthy Deployment: the image digest that each container runs, where its node names one."
                            type: object
                          ended:
                            description: >-
                              A hash of the content with which it ran to its end. It is not made again until
                              that changes.
                            type: string
                          fingerprint:
                            description: >-
                              A hash of the fields that the last apply gave us. It changes when someone else
                              edits one of them.
                            type: string
                          group:
                            description: Its API group; empty for the core group.
                            type: string
                          healthStatus:
                            description: Healthy, Progressing, Degraded, Suspended or Unknown.
                            type: string
                          id:
                            description: Its id in the owner's list.
                            type: string
                          kind:
                            description: Its kind.
                            type: string
                          lastObservedTime:
                            description: When `status` or `healthStatus` last changed.
                            format: date-time
                            type: string
                          name:
                            description: Its name.
                            type: string
                          namespace:
                            description: Its namespace, if it has one.
                            type: string
                          process:
                            description: The process that it is of, unless that is the main one.
                            type: string
                          restarts:
                            description: "For a component's Deployment: its containers' restarts."
                            properties:
                              count:
                                description: How many there have been.
                                format: int64
                                type: integer
                              last:
                                description: When the last was.
                                format: date-time
                                type: string
                              outOfMemory:
                                description: >-
                                  When a container that has not been restarted again was last killed for its
                                  memory.
                                format: date-time
                                type: string
                            required:
                            - count
                            type: object
                          rolledFor:
                            description: "For a project's Secret: a salted hash of the values that its pods were last rolled for."
                            type: string
                          runs:
                            description: "For a component's CronJob: its last ten runs, and its last three bad ones, the oldest first."
                            items:
                              description: One run of a task or of a scheduled process.
                              properties:
                                began:
                                  description: When it began, or should have.
                                  format: date-time
                                  type: string
                                cause:
                                  description: Why it failed.
                                  type: string
                                ended:
                                  description: When it ended.
                                  format: date-time
                                  type: string
                                job:
                                  description: Its Job. One that was missed has none.
                                  type: string
                                outcome:
                                  description: What became of it.
                                  enum:
                                  - Running
                                  - Succeeded
                                  - Failed
                                  - Missed
                                  type: string
                                output:
                                  description: Its last lines, with the values of its Secrets masked.
                                  type: string
                              required:
                              - outcome
                              type: object
                            type: array
                          status:
                            description: Its own status, left out where the whole would not fit.
                            x-kubernetes-preserve-unknown-fields: true
                          uid:
                            description: Its UID on the plane.
                            type: string
                          version:
                            description: Its API version.
                            type: string
                        required:
                        - id
                        - version
                        - kind
                        - name
                        type: object
                      type: array
                  required:
                  - plane
                  type: object
                type: array
              plane:
                description: The plane that `resources` are on.
                properties:
                  build:
                    description: Whether it is a BuildPlane.
                    type: boolean
                  name:
                    description: Its `metadata.name`.
                    type: string
                  namespace:
                    description: Its namespace.
                    type: string
                required:
                - namespace
                - name
                type: object
              printedWorkload:
                description: The Workload that the run printed, until it has been used.
                type: string
              resources:
                description: Each object that is wanted, or is not yet seen gone.
                items:
                  description: One object on a plane.
                  properties:
                    absent:
                      description: Whether every attempt to create it was refused.
                      type: boolean
                    cause:
                      description: Why it is not healthy, left out where the whole would not fit.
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
                    content:
                      description: "What tells whether it has changed since: the digest of what was applied, or a Secret's resource version."
                      type: string
                    dataId:
                      description: "For a claim that has taken another's place: what tells its data from other data."
                      type: string
                    digests:
                      additionalProperties:
                        type: string
                      description: "For a component's healthy Deployment: the image digest that each container runs, where its node names one."
                      type: object
                    ended:
                      description: >-
                        A hash of the content with which it ran to its end. It is not made again until
                        that changes.
                      type: string
                    fingerprint:
                      description: >-
                        A hash of the fields that the last apply gave us. It changes when someone else
                        edits one of them.
                      type: string
                    group:
                      description: Its API group; empty for the core group.
                      type: string
                    healthStatus:
                      description: Healthy, Progressing, Degraded, Suspended or Unknown.
                      type: string
                    id:
                      description: Its id in the owner's list.
                      type: string
                    kind:
                      description: Its kind.
                      type: string
                    lastObservedTime:
                      description: When `status` or `healthStatus` last changed.
                      format: date-time
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace, if it has one.
                      type: string
                    process:
                      description: The process that it is of, unless that is the main one.
                      type: string
                    restarts:
                      description: "For a component's Deployment: its containers' restarts."
                      properties:
                        count:
                          description: How many there have been.
                          format: int64
                          type: integer
                        last:
                          description: When the last was.
                          format: date-time
                          type: string
                        outOfMemory:
                          description: >-
                            When a container that has not been restarted again was last killed for its
                            memory.
                          format: date-time
                          type: string
                      required:
                      - count
                      type: object
                    rolledFor:
                      description: "For a project's Secret: a salted hash of the values that its pods were last rolled for."
                      type: string
                    runs:
                      description: "For a component's CronJob: its last ten runs, and its last three bad ones, the oldest first."
                      items:
                        description: One run of a task or of a scheduled process.
                        properties:
                          began:
                            description: When it began, or should have.
                            format: date-time
                            type: string
                          cause:
                            description: Why it failed.
                            type: string
                          ended:
                            description: When it ended.
                            format: date-time
                            type: string
                          job:
                            description: Its Job. One that was missed has none.
                            type: string
                          outcome:
                            description: What became of it.
                            enum:
                            - Running
                            - Succeeded
                            - Failed
                            - Missed
                            type: string
                          output:
                            description: Its last lines, with the values of its Secrets masked.
                            type: string
                        required:
                        - outcome
                        type: object
                      type: array
                    status:
                      description: Its own status, left out where the whole would not fit.
                      x-kubernetes-preserve-unknown-fields: true
                    uid:
                      description: Its UID on the plane.
                      type: string
                    version:
                      description: Its API version.
                      type: string
                  required:
                  - id
                  - version
                  - kind
                  - name
                  type: object
                type: array
              takenAddresses:
                description: The hosts and paths that it wants, and that another owner has.
                items:
                  type: string
                type: array
            type: object
        type: object
    selectableFields:
    - jsonPath: .spec.owner.componentName
    - jsonPath: .spec.owner.projectName
    served: true
    storage: true
    subresources:
      status: {}
