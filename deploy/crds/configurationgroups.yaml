# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: configurationgroups.openchoreo.dev
spec:
  group: openchoreo.dev
  names:
    categories:
    - choreo
    - all
    - pavane
    kind: ConfigurationGroup
    listKind: ConfigurationGroupList
    plural: configurationgroups
    shortNames:
    - configgrp
    singular: configurationgroup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.annotations.openchoreo\.dev/display-name
      name: DisplayName
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Values that differ by environment.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Values that differ by environment.
            properties:
              configurations:
                description: The keys.
                items:
                  description: One key of a group, with its values.
                  properties:
                    key:
                      description: The key.
                      type: string
                    values:
                      description: "Its values: an environment's own wins over its group's, and that over one that names neither."
                      items:
                        description: A key's value in some environments.
                        properties:
                          environment:
                            description: The environment that this value is for.
                            type: string
                          environmentGroupRef:
                            description: The environment group that this value is for.
                            type: string
                          value:
                            description: A plain value.
                            type: string
                          vaultKey:
                            description: >-
                              A path in Vault, whose key `value` is read on the plane. `path#key` reads
                              another key, and `path#key#3` a version.
                            type: string
                        type: object
                      type: array
                  required:
                  - key
                  type: object
                type: array
              environmentGroups:
                description: Named sets of environments that share values.
                items:
                  description: A name for several environments.
                  properties:
                    environments:
                      description: Its environments.
                      items:
                        type: string
                      type: array
                    name:
                      description: The set's name.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              scope:
                additionalProperties:
                  type: string
                default: {}
                description: >-
                  Not used; reported when set. The label `openchoreo.dev/project` limits a group
                  to one project.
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
