# How the API server calls `audit-recorder`. A person's change is refused while that is down, so that the trail lacks none.
apiVersion: v1
kind: List
items:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: { name: pavane-audit, annotations: { admissions.enforcer/disabled: "true" } }
    webhooks:
      - &webhook
        name: objects.audit.pavane.dev
        clientConfig:
          service: { namespace: pavane-system, name: audit-recorder, port: 8443, path: /record }
        admissionReviewVersions: [v1]
        sideEffects: NoneOnDryRun
        failurePolicy: Fail
        rules:
          - { apiGroups: [openchoreo.dev], apiVersions: ["*"], resources: ["*"], operations: &all [CREATE, UPDATE, DELETE] }
          - { apiGroups: [pavane.dev], apiVersions: ["*"], resources: [componentbindings, componentsettings, resources, resourceclasses, promotions, rollouts, analysisruns, alerts, triggers, previews, backupschedules, backups, restores], operations: *all }
        matchConditions:
          - &by-a-user
            name: by-a-user
            expression: >-
              !request.userInfo.username.matches('^system:(serviceaccount:pavane-system:[a-z]+-controller|serviceaccount:kube-system:(namespace-controller|generic-garbage-collector)|kube-controller-manager)$')
          - &changes-something
            name: changes-something
            expression: >-
              request.dryRun != true && (oldObject == null || (object == null ? !has(oldObject.metadata.deletionTimestamp) :
              object.?spec != oldObject.?spec || object.?data != oldObject.?data || object.metadata.?labels != oldObject.metadata.?labels ||
              object.metadata.?annotations != oldObject.metadata.?annotations || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences))
      - <<: *webhook
        name: secrets.audit.pavane.dev
        objectSelector:
          matchExpressions: [{ key: openchoreo.dev/project, operator: Exists }]
        rules:
          - { apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: *all }
      # What a Promotion, a pipeline's rule or a push changes. That goes on while it is down.
      - <<: *webhook
        name: rules.audit.pavane.dev
        failurePolicy: Ignore
        timeoutSeconds: 5
        rules:
          - { apiGroups: [openchoreo.dev], apiVersions: ["*"], resources: [servicebindings, webapplicationbindings, scheduledtaskbindings, deployments, workloads, builds], operations: [CREATE, UPDATE] }
          - { apiGroups: [pavane.dev], apiVersions: ["*"], resources: [promotions], operations: [CREATE] }
          - { apiGroups: [pavane.dev], apiVersions: ["*"], resources: [componentbindings], operations: [CREATE, UPDATE] }
        matchConditions:
          - name: by-a-rule
            expression: request.userInfo.username.matches('^system:serviceaccount:pavane-system:(delivery|build)-controller$')
          - name: changes-the-spec
            expression: oldObject == null || object.?spec != oldObject.?spec
