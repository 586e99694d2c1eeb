# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: triggers.pavane.dev
spec:
  group: pavane.dev
  names:
    categories:
    - pavane
    kind: Trigger
    listKind: TriggerList
    plural: triggers
    singular: trigger
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.started
      name: Commit
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          What is known of the repository of a Component that has `build.trigger`. Pavane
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
              What is known of the repository of a Component that has `build.trigger`. Pavane
              makes it.
            properties:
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
              heard:
                description: What webhooks and polls have told.
                properties:
                  commits:
                    description: The branch's last 100 commits, the newest last.
                    items:
                      type: string
                    type: array
                  otherRepository:
                    description: >-
                      The repository of the last signed delivery, if that was of none of the
                      project's components.
                    type: string
                  provider:
                    description: The kind of host that sends the webhooks.
                    enum:
                    - github
                    - gitlab
                    - gitea
                    type: string
                  pullEvents:
                    description: Counts the webhooks about pull requests.
                    format: int64
                    type: integer
                  unordered:
                    description: >-
                      Counts the pushes that did not follow the last known commit. The host is then
                      asked which is the newest.
                    format: int64
                    type: integer
                  wanted:
                    description: The newest that changed one of `paths`.
                    type: string
                type: object
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
              pulls:
                description: The open pull requests.
                items:
                  description: An open pull request.
                  properties:
                    commit:
                      description: Its newest commit.
                      type: string
                    isRelevant:
                      description: Whether it changes one of `paths`.
                      type: boolean
                    isTrusted:
                      description: Whether it is from the repository itself, or has the label for that commit.
                      type: boolean
                    number:
                      description: Its number.
                      format: int64
                      type: integer
                    seenAt:
                      description: When that was first seen.
                      format: date-time
                      type: string
                  required:
                  - number
                  - commit
                  type: object
                type: array
              started:
                description: The last commit for which a Build was made.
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
