# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gitcommitrequests.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: GitCommitRequest
    listKind: GitCommitRequestList
    plural: gitcommitrequests
    singular: gitcommitrequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.observedSHA
      name: Commit
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One commit to make in a git repository.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: One commit to make in a git repository.
            properties:
              authSecretRef:
                description: >-
                  A Secret with a project's label that holds `username` and `password`, or
                  `ssh-privatekey` and `known_hosts`.
                type: string
              author:
                description: The commit's author.
                properties:
                  email:
                    description: The address.
                    type: string
                  name:
                    description: The name.
                    type: string
                type: object
              branch:
                description: "The branch. Default: `main`."
                type: string
              files:
                description: The files to write.
                items:
                  description: One file's change in a commit.
                  properties:
                    content:
                      description: The new content.
                      type: string
                    patch:
                      description: A JSON patch for the JSON or YAML that is there.
                      type: string
                    path:
                      description: The path in the repository.
                      type: string
                  required:
                  - path
                  type: object
                type: array
              message:
                description: The commit's message.
                type: string
              repoURL:
                description: The git URL.
                type: string
            required:
            - repoURL
            - message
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
              message:
                description: What happened.
                type: string
              observedBranch:
                description: The branch that it is on.
                type: string
              observedGeneration:
                description: The generation that this status speaks of.
                format: int64
                type: integer
              observedSHA:
                description: The commit.
                type: string
              phase:
                description: Pending, Succeeded or Failed.
                type: string
            type: object
        type: object
    selectableFields: []
    served: true
    storage: true
    subresources:
      status: {}
