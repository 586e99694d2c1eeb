# Generated from the types by `just generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: auditentries.audit.pavane.dev
spec:
  group: audit.pavane.dev
  names:
    kind: AuditEntry
    listKind: AuditEntryList
    plural: auditentries
    singular: auditentry
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.time
      name: time
      type: string
    - jsonPath: .spec.user
      name: user
      type: string
    - jsonPath: .spec.action
      name: action
      type: string
    - jsonPath: .spec.kind
      name: kind
      type: string
    - jsonPath: .spec.name
      name: name
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          attempt:
            description: A write that has been asked for, and how to tell whether it was stored.
            properties:
              digest:
                description: A hash of what an update would leave.
                type: string
              storedAs:
                description: The object's `metadata.name`.
                type: string
              uid:
                description: The object's UID.
                type: string
              versionBefore:
                description: The object's resource version before the write. None for a creation.
                type: string
              watchFrom:
                description: A resource version of its kind from which a watch shows the write.
                type: string
            required:
            - storedAs
            - uid
            - watchFrom
            type: object
          spec:
            description: One thing that somebody did.
            properties:
              action:
                description: What.
                enum:
                - Create
                - Update
                - Delete
                - Refused
                - SignIn
                - Exec
                - PortForward
                - Run
                - RestorePlatform
                type: string
              approver:
                description: Who approved it.
                type: string
              changes:
                description: The fields that changed.
                items:
                  description: One field, before and after. A secret's value reads `(hidden)`.
                  properties:
                    field:
                      description: Its path.
                      type: string
                    from:
                      description: What it was, if it was there.
                      type: string
                    to:
                      description: What it is, if it is there.
                      type: string
                  required:
                  - field
                  type: object
                type: array
              component:
                description: The component.
                type: string
              detail:
                description: Why it was refused, or what else there is to say.
                type: string
              environment:
                description: The environment.
                type: string
              freezeOverride:
                description: The reason that was given for going through a freeze.
                type: string
              kind:
                description: The object's kind.
                type: string
              name:
                description: The object's name.
                type: string
              organization:
                description: The organization.
                type: string
              project:
                description: The project.
                type: string
              refusedDeletionOf:
                description: "For a deletion that was refused: the object's resource version."
                type: string
              through:
                description: The controller that made the change for `user`.
                type: string
              time:
                description: When, in RFC 3339.
                type: string
              unconfirmed:
                description: Whether it could not be found out any more if the change was stored.
                type: boolean
              user:
                description: Who.
                type: string
            required:
            - time
            - user
            - action
            - organization
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: an entry can't be changed
          rule: has(oldSelf.attempt) || (!has(self.attempt) && self.spec == oldSelf.spec)
    served: true
    storage: true
