# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: releases.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: Release
    listKind: ReleaseList
    plural: releases
    singular: release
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
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Kubernetes objects that one environment's plane must hold.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Kubernetes objects that one environment's plane must hold.
            properties:
              environmentName:
                description: The environment.
                minLength: 1
                type: string
              interval:
                description: "The time between rechecks while all is stable; 0 for none. Default: `5m`."
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                type: string
              owner:
                description: The component that the objects are labelled for and deleted with.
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
              progressingInterval:
                description: "The time between rechecks otherwise; 0 for none. Default: `10s`."
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                type: string
              resources:
                description: The objects.
                items:
                  description: One object of a Release.
                  properties:
                    id:
                      description: A name for this entry, different from the others'.
                      minLength: 1
                      type: string
                    object:
                      description: The whole object.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - id
                  - object
                  type: object
                type: array
            required:
            - owner
            - environmentName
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
