# The roles for people. Bind one in an organization's namespace; with `isolateProjects`, a Project's `access` does that.
apiVersion: v1
kind: List
items:
  # Kubernetes' `view` shows no credential, and a plane or a Release may hold one.
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: pavane-aggregate-to-view
      labels: { rbac.authorization.k8s.io/aggregate-to-view: "true" }
    rules:
      - apiGroups: [openchoreo.dev]
        resources:
          [environments, deploymentpipelines, serviceclasses, webapplicationclasses, scheduledtaskclasses, apiclasses,
           componenttypes, traits, projects]
        verbs: &read [get, list, watch]
      - apiGroups: [openchoreo.dev]
        resources: &of-projects
          [components, workloads, services, webapplications, scheduledtasks, servicebindings, webapplicationbindings,
           scheduledtaskbindings, apis, apibindings, configurationgroups, deploymenttracks, builds, deployableartifacts,
           deployments, endpoints]
        verbs: *read
      - &read-own { apiGroups: [pavane.dev], resources: ["*"], verbs: *read }
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: { name: pavane-viewer }
    rules:
      - &read-all { apiGroups: [openchoreo.dev], resources: ["*"], verbs: *read }
      - *read-own
      - &events { apiGroups: ["", events.k8s.io], resources: [events], verbs: *read }
      - &revisions { apiGroups: [apps], resources: [controllerrevisions], verbs: *read }
  # Only for a Project's `access` to bind: `admission` narrows it to recovery, and only where projects are isolated.
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: { name: pavane-oncall }
    rules:
      - { apiGroups: [openchoreo.dev], resources: [servicebindings, webapplicationbindings, scheduledtaskbindings, deployments], verbs: [patch] }
      - { apiGroups: [pavane.dev], resources: [componentbindings, rollouts], verbs: [patch] }
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: pavane-developer
      labels: { rbac.authorization.k8s.io/aggregate-to-edit: "true" }
    rules:
      - *read-all
      - *read-own
      - *events
      - *revisions
      - { apiGroups: [openchoreo.dev], resources: *of-projects, verbs: &write [create, update, patch, delete, deletecollection] }
      - { apiGroups: [pavane.dev], resources: [componentbindings, componentsettings, resources], verbs: *write }
      # These are the audit trail, so they delete none.
      - { apiGroups: [pavane.dev], resources: [promotions, backups, restores], verbs: [create] }
      - { apiGroups: [pavane.dev], resources: [promotions, rollouts], verbs: [update, patch] }
      # Whoever may patch a Secret can read it, so a project's `access` gives the other verbs by name, and not on production's.
      - { apiGroups: [""], resources: [secrets], verbs: [create] }
      # Makes `admission` look at each Secret that they write.
      - { apiGroups: [openchoreo.dev], resources: [projects], verbs: [develop] }
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: { name: pavane-approver }
    rules:
      - *read-all
      - *read-own
      - *events
      - *revisions
      - { apiGroups: [openchoreo.dev], resources: [environments], verbs: [approve] }
      - { apiGroups: [pavane.dev], resources: [promotions], verbs: [update, patch] }
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: pavane-admin
      labels: { rbac.authorization.k8s.io/aggregate-to-admin: "true" }
    rules:
      - *events
      - *revisions
      - { apiGroups: [openchoreo.dev, pavane.dev], resources: ["*"], verbs: &all [get, list, watch, create, update, patch, delete, deletecollection] }
      - { apiGroups: [openchoreo.dev], resources: [projects], verbs: [administer, develop] }
      - { apiGroups: [openchoreo.dev], resources: [environments], verbs: [approve, override] }
      - { apiGroups: [""], resources: [secrets, podtemplates], verbs: *all }
      - { apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: *all }
  # Everyone may use the cluster's types and traits, and so read them.
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: { name: pavane-types }
    rules:
      - { apiGroups: [openchoreo.dev], resources: [clustercomponenttypes, clustertraits], verbs: *read }
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: { name: pavane-types }
    roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pavane-types }
    subjects: [{ apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated" }]
