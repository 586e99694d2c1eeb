# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deploymentpipelines.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - pavane
    kind: DeploymentPipeline
    listKind: DeploymentPipelineList
    plural: deploymentpipelines
    shortNames:
    - deppipe
    - deppipes
    singular: deploymentpipeline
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
        description: The order of environments, and which promotions need approval.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The order of environments, and which promotions need approval.
            properties:
              promotionPaths:
                description: >-
                  The allowed promotions. The source that is no path's target is the first
                  environment.
                items:
                  properties:
                    sourceEnvironmentRef:
                      description: The environment to promote from.
                      type: string
                    targetEnvironmentRefs:
                      description: The environments to promote to.
                      items:
                        properties:
                          isManualApprovalRequired:
                            description: The same as `requiresApproval`.
                            type: boolean
                          name:
                            description: The environment.
                            type: string
                          requiresApproval:
                            description: Only a user with the verb `approve` on that Environment may deploy there.
                            type: boolean
                        required:
                        - name
                        type: object
                      type: array
                  required:
                  - sourceEnvironmentRef
                  type: object
                type: array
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
