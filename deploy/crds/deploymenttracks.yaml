# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deploymenttracks.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: DeploymentTrack
    listKind: DeploymentTrackList
    plural: deploymenttracks
    shortNames:
    - deptrack
    - deptracks
    singular: deploymenttrack
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One line of a component's versions, usually a branch.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: One line of a component's versions, usually a branch.
            properties:
              autoDeploy:
                description: Deploy each successful Build to the first environment.
                type: boolean
              buildTemplateSpec:
                description: Not used, as each Build names its own source; reported when set.
                properties:
                  branch:
                    description: The branch.
                    type: string
                  buildConfiguration:
                    description: How it is built.
                    properties:
                      buildpack:
                        description: With a buildpack.
                        properties:
                          name:
                            description: Its name.
                            type: string
                          version:
                            description: Its version.
                            type: string
                        required:
                        - name
                        type: object
                      docker:
                        description: With a Dockerfile.
                        properties:
                          context:
                            description: The build context.
                            type: string
                          dockerfilePath:
                            description: The Dockerfile.
                            type: string
                        required:
                        - context
                        - dockerfilePath
                        type: object
                    type: object
                  path:
                    description: The application's folder.
                    type: string
                required:
                - branch
                - path
                type: object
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
