# How the API server calls `admission`. It fails closed, so the conditions keep out of it whatever must go on while it
# is down: Pavane's controllers, Kubernetes' own cleanup, and updates that only remove a finalizer.
apiVersion: v1
kind: List
items:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    # AKS would otherwise rewrite the selectors, and the next upgrade would conflict with that.
    metadata: &metadata { name: pavane, annotations: { admissions.enforcer/disabled: "true" } }
    webhooks:
      - name: default.pavane.dev
        clientConfig:
          service: { namespace: pavane-system, name: admission, port: 8443, path: /mutate }
        admissionReviewVersions: [v1]
        sideEffects: None
        failurePolicy: Fail
        rules: &writes
          - { apiGroups: [openchoreo.dev], apiVersions: ["*"], resources: ["*"], operations: [CREATE, UPDATE] }
          - { apiGroups: [pavane.dev], apiVersions: ["*"], resources: &own [componentbindings, componentsettings, resources, resourceclasses, promotions, rollouts, analysisruns, alerts, triggers, previews, backupschedules, backups, restores], operations: [CREATE, UPDATE] }
        matchConditions: &edits
          - &by-a-user
            name: by-a-user
            expression: >-
              !request.userInfo.username.matches('^system:(serviceaccount:pavane-system:[a-z]+-controller|serviceaccount:kube-system:(namespace-controller|generic-garbage-collector)|kube-controller-manager)$')
          - name: changes-something
            expression: >-
              oldObject == null || object.?spec != oldObject.?spec || object.metadata.?labels != oldObject.metadata.?labels ||
              object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences ||
              (!has(object.metadata.deletionTimestamp) && object.metadata.?annotations != oldObject.metadata.?annotations)
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: *metadata
    webhooks:
      - name: validate.pavane.dev
        clientConfig: &validate
          service: { namespace: pavane-system, name: admission, port: 8443, path: /validate }
        admissionReviewVersions: [v1]
        sideEffects: None
        failurePolicy: Fail
        rules: *writes
        matchConditions: *edits
      - name: production.pavane.dev
        clientConfig: *validate
        admissionReviewVersions: [v1]
        sideEffects: None
        failurePolicy: Fail
        rules:
          - { apiGroups: [openchoreo.dev], apiVersions: ["*"], resources: [environments, dataplanes], operations: [DELETE] }
        matchConditions:
          - *by-a-user
          - name: may-reach-production
            expression: >-
              (oldObject.kind == 'DataPlane' || oldObject.?spec.?isProduction.orValue(false)) &&
              oldObject.metadata.?annotations[?'pavane.dev/cascade'].orValue('') != 'true'
      # These two only ever ask for approval, so whoever may approve everything passes them, also while it is down.
      - name: deletion.pavane.dev
        clientConfig: *validate
        admissionReviewVersions: [v1]
        sideEffects: None
        failurePolicy: Fail
        rules: &deletions
          - { apiGroups: [openchoreo.dev], apiVersions: ["*"], resources: ["*"], operations: [DELETE] }
          - { apiGroups: [pavane.dev], apiVersions: ["*"], resources: *own, operations: [DELETE] }
        matchConditions:
          - *by-a-user
          - &by-no-approver
            name: by-no-approver
            expression: >-
              !authorizer.group('openchoreo.dev').resource('environments').namespace(request.?namespace.orValue('')).check('approve').allowed()
      - name: secrets.pavane.dev
        clientConfig: *validate
        admissionReviewVersions: [v1]
        sideEffects: None
        failurePolicy: Fail
        objectSelector: &of-a-project
          matchExpressions: [{ key: openchoreo.dev/project, operator: Exists }]
        rules: &secrets
          - { apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE, UPDATE, DELETE] }
        matchConditions:
          - *by-a-user
          - *by-no-approver
          - &changes-a-secret
            name: changes-something
            expression: >-
              object == null || oldObject == null || object.?data != oldObject.?data ||
              object.metadata.?labels != oldObject.metadata.?labels ||
              object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences
      # The same two for those approvers, whom only a freeze holds.
      - name: frozen-deletion.pavane.dev
        clientConfig: *validate
        admissionReviewVersions: [v1]
        sideEffects: None
        failurePolicy: Ignore
        rules: *deletions
        matchConditions:
          - *by-a-user
          - &by-an-approver
            name: by-an-approver
            expression: >-
              authorizer.group('openchoreo.dev').resource('environments').namespace(request.?namespace.orValue('')).check('approve').allowed()
      - name: frozen-secrets.pavane.dev
        clientConfig: *validate
        admissionReviewVersions: [v1]
        sideEffects: None
        failurePolicy: Ignore
        objectSelector: *of-a-project
        rules: *secrets
        matchConditions: [*by-a-user, *by-an-approver, *changes-a-secret]
      # Only where projects are isolated, and never for the organization's administrators.
      - name: projects.pavane.dev
        clientConfig:
          service: { namespace: pavane-system, name: admission, port: 8443, path: /isolate }
        admissionReviewVersions: [v1]
        sideEffects: None
        failurePolicy: Fail
        namespaceSelector:
          matchLabels: { pavane.dev/isolate-projects: "true" }
        rules:
          - { apiGroups: [openchoreo.dev], apiVersions: ["*"], resources: ["*"], scope: Namespaced, operations: &all [CREATE, UPDATE, DELETE] }
          - { apiGroups: [pavane.dev], apiVersions: ["*"], resources: *own, scope: Namespaced, operations: *all }
          - { apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: *all }
        matchConditions:
          - *by-a-user
          - name: by-no-administrator
            expression: >-
              !authorizer.group('openchoreo.dev').resource('projects').namespace(request.namespace).check('administer').allowed()
          # Other programs, such as the broker, Helm and cert-manager, keep Secrets that are no project's.
          - name: is-about-a-project
            expression: >-
              request.kind.kind != 'Secret' ||
              [object, oldObject].exists(o, o != null && has(o.metadata.labels) && 'openchoreo.dev/project' in o.metadata.labels) ||
              authorizer.group('openchoreo.dev').resource('projects').namespace(request.namespace).check('develop').allowed()
