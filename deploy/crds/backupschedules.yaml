# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backupschedules.pavane.dev
spec:
  group: pavane.dev
  names:
    categories:
    - pavane
    kind: BackupSchedule
    listKind: BackupScheduleList
    plural: backupschedules
    singular: backupschedule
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
    - jsonPath: .status.lastSuccess
      name: Last
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          The backups of one Resource or volume in one environment. `backup-controller`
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
              The backups of one Resource or volume in one environment. `backup-controller`
              makes it.
            properties:
              beforeHooks:
                description: Whether a `preDeploy` hook that uses the data waits for a backup.
                type: boolean
              claim:
                description: The claim that holds the data.
                type: string
              data:
                description: "The name of the data: `resource`, `component/volume` or `component/track/volume`."
                type: string
              dataLost:
                description: >-
                  Whether the claim or a password was lost. Nothing is backed up then, so that no
                  good backup is pruned.
                type: boolean
              environment:
                description: The environment. That schedule has none either.
                type: string
              instance:
                description: >-
                  The name that a Resource's host and Secret start with, by which a hook that
                  uses it is known.
                type: string
              owner:
                description: The project. The schedule of the platform's own objects has none.
                properties:
                  projectName:
                    description: The project's name.
                    minLength: 1
                    type: string
                required:
                - projectName
                type: object
              policy:
                description: The policy, with every default filled in.
                properties:
                  enabled:
                    description: "`false` stops the backups by the schedule and before hooks. Default: true."
                    type: boolean
                  keep:
                    description: The scheduled backups that are kept.
                    properties:
                      daily:
                        description: "The last one of each of this many days. Default: 7."
                        format: int32
                        maximum: 200
                        minimum: 1
                        type: integer
                      weekly:
                        description: "The last one of each of this many weeks. Default: 4."
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                    type: object
                  schedule:
                    description: "A cron line of five fields, in UTC. Default: once a night."
                    type: string
                type: object
              resource:
                description: The `metadata.name` of the Resource, if it is one's.
                type: string
            required:
            - data
            - policy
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
              lastSuccess:
                description: When the last backup that counts was complete.
                format: date-time
                type: string
              next:
                description: When the next is due.
                format: date-time
                type: string
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
              offCluster:
                description: Whether the backups leave the cluster.
                type: boolean
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
