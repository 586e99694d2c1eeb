# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backups.pavane.dev
spec:
  group: pavane.dev
  names:
    categories:
    - pavane
    kind: Backup
    listKind: BackupList
    plural: backups
    singular: backup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .spec.environment
      name: Environment
      type: string
    - jsonPath: .spec.data
      name: Data
      type: string
    - jsonPath: .spec.cause
      name: Cause
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          One backup of a Resource or a volume. Deleting the object leaves the backup in
          its store.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: >-
              One backup of a Resource or a volume. Deleting the object leaves the backup in
              its store.
            properties:
              cause:
                description: "`Manual`, or `Upload` for one that a file fills. The others are the controllers'. Default: `Manual`."
                enum:
                - Manual
                - Upload
                - Scheduled
                - BeforeHook
                - BeforeRestore
                type: string
              data:
                description: The name of the data, as its BackupSchedule has it.
                minLength: 1
                type: string
              environment:
                description: The environment.
                minLength: 1
                type: string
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
              stoppedClaim:
                description: "For `BeforeRestore`: the claim to which the old data was moved."
                type: string
            required:
            - owner
            - environment
            - data
            type: object
          status:
            description: What the controller last saw.
            properties:
              began:
                description: When it began, or when a Restore's present step did.
                format: date-time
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
              ended:
                description: When it ended.
                format: date-time
                type: string
              failure:
                description: Why it failed.
                type: string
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
              onPlane:
                description: The plane that it works on.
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
              phase:
                description: How far it has got.
                enum:
                - Pending
                - Running
                - Succeeded
                - Failed
                type: string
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
              snapshot:
                description: The snapshot that it wrote or read.
                properties:
                  bytes:
                    description: The size of the dump.
                    format: int64
                    type: integer
                  id:
                    description: restic's id.
                    type: string
                  kept:
                    description: >-
                      The short ids of all snapshots that were left after pruning, unless they are
                      too many to tell.
                    items:
                      type: string
                    type: array
                  pruneFailure:
                    description: Why old snapshots were not pruned this time.
                    type: string
                  time:
                    description: When it was taken.
                    format: date-time
                    type: string
                required:
                - id
                - bytes
                type: object
              store:
                description: The store that it writes or reads.
                properties:
                  path:
                    description: The repository's path in the store.
                    type: string
                  plane:
                    description: The plane whose Jobs wrote them.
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
                  s3:
                    description: The bucket. With none, they are in a claim on that plane.
                    properties:
                      bucket:
                        description: The bucket.
                        pattern: ^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$
                        type: string
                      endpoint:
                        description: The store's address, such as `https://s3.eu-west-1.amazonaws.com`.
                        pattern: ^https?://[A-Za-z0-9.\[\]:-]+/?$
                        type: string
                      prefix:
                        description: What every key starts with.
                        pattern: ^([A-Za-z0-9_-][A-Za-z0-9._-]*/?)*$
                        type: string
                      secretRef:
                        description: >-
                          A Secret in this namespace, of no project, with `AWS_ACCESS_KEY_ID` and
                          `AWS_SECRET_ACCESS_KEY`.
                        pattern: ^[a-z0-9][a-z0-9.-]*$
                        type: string
                    required:
                    - endpoint
                    - bucket
                    - secretRef
                    type: object
                required:
                - plane
                - path
                type: object
              takenAddresses:
                description: The hosts and paths that it wants, and that another owner has.
                items:
                  type: string
                type: array
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
