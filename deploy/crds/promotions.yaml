# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: promotions.pavane.dev
spec:
  group: pavane.dev
  names:
    categories:
    - pavane
    kind: Promotion
    listKind: PromotionList
    plural: promotions
    singular: promotion
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .spec.from
      name: From
      type: string
    - jsonPath: .spec.to
      name: To
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A request to move what runs in one environment to the next. Only `decision` can
          be added later.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: >-
              A request to move what runs in one environment to the next. Only `decision` can
              be added later.
            properties:
              components:
                description: "The components. Default: all of the project's that run in `from`."
                items:
                  type: string
                type: array
              decision:
                description: >-
                  The answer of somebody else than the asker, with the verb `approve` on `to`.
                  The asker may only reject.
                properties:
                  digest:
                    description: The `status.digest` that was seen.
                    type: string
                  reason:
                    description: Why.
                    type: string
                  verdict:
                    description: "`Approved` or `Rejected`."
                    enum:
                    - Rejected
                    - Approved
                    type: string
                required:
                - verdict
                type: object
              from:
                description: The environment to promote from.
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
              to:
                description: The environment to promote to.
                minLength: 1
                type: string
            required:
            - owner
            - from
            - to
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
              digest:
                description: A hash of what moves, which is fixed when the request is first seen.
                type: string
              endedAt:
                description: When it ended.
                format: date-time
                type: string
              items:
                description: What moves.
                items:
                  description: One component of a Promotion.
                  properties:
                    applied:
                      description: Whether it has been written to `to`.
                      type: boolean
                    artifact:
                      description: A hash of the artifact's spec.
                      type: string
                    component:
                      description: The component.
                      type: string
                    content:
                      description: A hash of what moves.
                      type: string
                    done:
                      description: Whether it has become Ready in `to`.
                      type: boolean
                    kind:
                      description: The kind of its Binding or Deployment.
                      type: string
                    manifest:
                      description: >-
                        The target with what moves and no settings of its own, until the promotion has
                        ended.
                      x-kubernetes-preserve-unknown-fields: true
                    previous:
                      description: A hash of what the target had.
                      type: string
                    replaces:
                      description: The one that it replaces.
                      type: string
                    revision:
                      description: The revision in `from` that moves.
                      format: int64
                      type: integer
                    runs:
                      description: The image or the artifact that moves.
                      type: string
                    source:
                      description: That object in `from`.
                      type: string
                    stage:
                      description: Items move by stage, the lowest first.
                      format: uint32
                      minimum: 0
                      type: integer
                    supersededBy:
                      description: The newer Promotion that moves this component in its place.
                      type: string
                    target:
                      description: That object in `to`.
                      type: string
                    undo:
                      description: >-
                        Set once the Promotion is undone. `Kept` means that there is no earlier version
                        to go back to.
                      enum:
                      - Pending
                      - Done
                      - Kept
                      type: string
                  required:
                  - component
                  - kind
                  - source
                  - target
                  - runs
                  - stage
                  - content
                  type: object
                type: array
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
              outcome:
                description: Why it ended as it did.
                type: string
              phase:
                description: Where it stands. The last four are its outcome.
                enum:
                - Verifying
                - AwaitingApproval
                - Applying
                - Succeeded
                - Failed
                - Rejected
                - Superseded
                type: string
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
