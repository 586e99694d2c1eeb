# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceclasses.pavane.dev
spec:
  group: pavane.dev
  names:
    categories:
    - pavane
    kind: ResourceClass
    listKind: ResourceClassList
    plural: resourceclasses
    singular: resourceclass
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A kind of thing that components depend on, such as a database. `${…}` in its
          text is CEL.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: >-
              A kind of thing that components depend on, such as a database. `${…}` in its
              text is CEL.
            properties:
              backup:
                description: How an instance is backed up and restored. Without it, it is not.
                properties:
                  dump:
                    description: >-
                      Writes the data to standard output. With `STOPPED=true` no server runs, and the
                      claim is mounted.
                    items:
                      type: string
                    type: array
                  endsWith:
                    description: >-
                      Text within the last 1,024 bytes of every whole dump. One without it does not
                      count.
                    type: string
                  load:
                    description: >-
                      Reads a dump from standard input into the empty claim that is mounted, and
                      fails unless it can be served.
                    items:
                      type: string
                    type: array
                  upgradeOn:
                    description: The parameters whose change needs a dump and a load, as a major version does.
                    items:
                      type: string
                    type: array
                type: object
              client:
                description: The command that `pavane connect` runs in an instance's pod.
                items:
                  type: string
                type: array
              outputs:
                additionalProperties:
                  description: A value that consumers can inject.
                  properties:
                    secretRef:
                      description: A key of a Secret in the project's namespace on the plane.
                      properties:
                        key:
                          description: The key in it.
                          type: string
                        name:
                          description: The object.
                          type: string
                      required:
                      - name
                      - key
                      type: object
                    value:
                      description: Text, which may hold other outputs as `{{ .name }}`.
                      type: string
                  type: object
                description: What a connection can inject, by name.
                type: object
              parameters:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: "A schema for each parameter: `type`, `default`, `enum`, `minimum`, `maximum`, `pattern` and `maxLength`, and for a list or a map `items`, `properties` and `required`."
                type: object
              passwords:
                description: >-
                  The keys of the Secret `${instance.secret}`. Each gets a random value on the
                  plane, once.
                items:
                  type: string
                type: array
              required:
                description: The parameters that a Resource must give.
                items:
                  type: string
                type: array
              templates:
                description: The objects of one instance.
                items:
                  description: One object of each instance.
                  properties:
                    failedWhen:
                      description: The same for when it has failed.
                      type: string
                    holdsData:
                      description: Deleting it loses data, so it is kept as a claim is.
                      type: boolean
                    id:
                      description: A name for this entry, different from the others'.
                      minLength: 1
                      type: string
                    includeWhen:
                      description: "CEL that says whether it is made. Default: always."
                      type: string
                    object:
                      description: Any Kubernetes object.
                      x-kubernetes-preserve-unknown-fields: true
                    readyWhen:
                      description: "CEL over the object on the plane that says when it is healthy. Default: its kind's rule."
                      type: string
                  required:
                  - id
                  - object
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
