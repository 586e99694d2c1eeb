# What each service may do on the control plane. `pavane dev` and the charts both take their ClusterRoles from here.

# For every service, and only in the namespace that it runs in.
own-namespace:
  - &leases { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, patch, delete] }
# The same for api-server, which keeps its sessions there.
own-namespace-of-api-server:
  - *leases
  - { apiGroups: [""], resources: [secrets], verbs: [list, create, update, delete] }

component-controller:
  - &read { apiGroups: [openchoreo.dev, pavane.dev], resources: ["*"], verbs: [get, list, watch] }
  - &events { apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch] }
  - &revisions { apiGroups: [apps], resources: [controllerrevisions], verbs: [create, patch, deletecollection] }
  - apiGroups: [openchoreo.dev]
    resources:
      [components, components/status, workloads/status, services/status, webapplications/status, scheduledtasks/status,
       servicebindings/status, webapplicationbindings/status, scheduledtaskbindings/status, apis/status, apibindings/status]
    verbs: [patch]
  - apiGroups: [openchoreo.dev]
    resources: [servicebindings, webapplicationbindings, scheduledtaskbindings, releases]
    verbs: [create, patch, delete]
  - apiGroups: [openchoreo.dev]
    resources:
      [workloads, services, webapplications, scheduledtasks, apis, apibindings, deploymenttracks, builds,
       deployableartifacts, deployments, endpoints]
    verbs: [delete]
  - { apiGroups: [pavane.dev], resources: [componentsettings], verbs: [delete] }
  # To write `Public` into what an earlier format published by default.
  - { apiGroups: [openchoreo.dev], resources: [services, webapplications, apis], verbs: [patch] }
  - { apiGroups: [pavane.dev], resources: [componentbindings, rollouts, triggers], verbs: [create, patch, delete] }
  - { apiGroups: [pavane.dev], resources: [componentbindings/status], verbs: [patch] }

deploymenttrack-controller:
  - { apiGroups: [openchoreo.dev], resources: [projects, components], verbs: [list, watch] }
  - *events
  - apiGroups: [openchoreo.dev]
    resources: [deploymenttracks, deploymenttracks/status, deployableartifacts, deployableartifacts/status]
    verbs: [list, watch, patch]
  - { apiGroups: [openchoreo.dev], resources: [builds, deployableartifacts, deployments], verbs: [list, watch, delete] }

build-controller:
  - apiGroups: [openchoreo.dev]
    resources: [projects, components, deploymentpipelines, environments, deploymenttracks, dataplanes, buildplanes]
    verbs: [list, watch]
  - *events
  - { apiGroups: [openchoreo.dev], resources: [buildplanes], verbs: [connect] }
  - { apiGroups: [""], resources: [secrets, podtemplates], verbs: [list, watch] }
  - { apiGroups: [openchoreo.dev], resources: [builds, builds/status, gitcommitrequests/status], verbs: [list, watch, patch] }
  - { apiGroups: [openchoreo.dev], resources: [workloads, deployableartifacts, deployments], verbs: [list, watch, create, patch] }
  - { apiGroups: [openchoreo.dev], resources: [gitcommitrequests], verbs: [list, watch, create, delete] }
  # To delete old Builds, but for those whose image runs or can be rolled back to.
  - { apiGroups: [openchoreo.dev], resources: [builds], verbs: [delete] }
  - { apiGroups: [openchoreo.dev], resources: [servicebindings, webapplicationbindings, scheduledtaskbindings], verbs: [list] }
  - { apiGroups: [pavane.dev], resources: [componentbindings], verbs: [list] }
  - { apiGroups: [apps], resources: [controllerrevisions], verbs: [list] }

deployment-controller:
  - apiGroups: [openchoreo.dev]
    resources: [projects, components, deploymenttracks, deployableartifacts, configurationgroups, environments, serviceclasses]
    verbs: [list, watch]
  - &resources { apiGroups: [pavane.dev], resources: [resources, resourceclasses], verbs: [list, watch] }
  - &settings { apiGroups: [pavane.dev], resources: [componentsettings], verbs: [list, watch] }
  - &planes { apiGroups: [openchoreo.dev], resources: [dataplanes], verbs: [list, watch, connect] }
  - *events
  - *revisions
  - { apiGroups: [openchoreo.dev], resources: [deployments, deployments/status], verbs: [list, watch, patch] }
  - { apiGroups: [openchoreo.dev], resources: [endpoints], verbs: [list, watch, create, patch, delete] }
  - { apiGroups: [pavane.dev], resources: [rollouts], verbs: [list, watch, create, patch, delete] }
  # For the backups that a hook waits for.
  - &schedules { apiGroups: [pavane.dev], resources: [backupschedules], verbs: [list, watch] }
  - &backups { apiGroups: [pavane.dev], resources: [backups], verbs: [list, watch, create] }
  # To write `Public` into what an earlier format published by default.
  - { apiGroups: [openchoreo.dev], resources: [deploymenttracks, deployableartifacts], verbs: [patch] }

endpoint-controller:
  - { apiGroups: [openchoreo.dev], resources: [projects, components, deploymenttracks, deployments, environments], verbs: [list, watch] }
  - *settings
  - *planes
  - *events
  - { apiGroups: [openchoreo.dev], resources: [endpoints, endpoints/status], verbs: [list, watch, patch] }

release-controller:
  - { apiGroups: [openchoreo.dev], resources: [projects, environments], verbs: [list, watch] }
  - *planes
  - *events
  - { apiGroups: [openchoreo.dev], resources: [releases, releases/status], verbs: [list, watch, patch] }
  - *schedules
  - *backups

resource-controller:
  - apiGroups: [openchoreo.dev]
    resources:
      [projects, components, environments, servicebindings, webapplicationbindings, scheduledtaskbindings, deployments,
       deployableartifacts]
    verbs: [list, watch]
  - { apiGroups: [pavane.dev], resources: [componentbindings], verbs: [list, watch] }
  - *settings
  - *resources
  - *events
  - { apiGroups: [pavane.dev], resources: [resources, resources/status], verbs: [patch] }
  - { apiGroups: [openchoreo.dev], resources: [releases], verbs: [list, watch, create, patch] }
  - { apiGroups: [pavane.dev], resources: [restores], verbs: [list, watch, create] }

backup-controller:
  - *read
  - *planes
  - *events
  - { apiGroups: [pavane.dev], resources: [backupschedules, backups], verbs: [create, patch, delete] }
  - { apiGroups: [pavane.dev], resources: [restores, backupschedules/status, backups/status, restores/status], verbs: [patch] }
  # For the key of the backups, and a bucket's credential.
  - { apiGroups: [""], resources: [secrets], verbs: [get, create] }
  # For the backups of the platform.
  - { apiGroups: [""], resources: [namespaces, secrets, podtemplates], verbs: [list] }
  - { apiGroups: [apps], resources: [controllerrevisions], verbs: [list] }
  - { apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [list] }

delivery-controller:
  - *read
  - *planes
  - *events
  - { apiGroups: [""], resources: [secrets], verbs: [get, list, watch] }
  - &list-revisions { apiGroups: [apps], resources: [controllerrevisions], verbs: [list] }
  - apiGroups: [pavane.dev]
    resources: [promotions/status, rollouts/status, analysisruns/status, triggers/status, previews/status]
    verbs: [patch]
  - { apiGroups: [pavane.dev], resources: [promotions], verbs: [create] }
  # To note which uses of the right to recover have been posted.
  - { apiGroups: [pavane.dev], resources: [rollouts], verbs: [patch] }
  - { apiGroups: [pavane.dev], resources: [analysisruns, previews, alerts], verbs: [create, patch, delete] }
  - { apiGroups: [openchoreo.dev], resources: [builds, releases], verbs: [create, patch, delete] }
  - apiGroups: [openchoreo.dev]
    resources: [servicebindings, webapplicationbindings, scheduledtaskbindings, deployments]
    verbs: [create, patch]
  - { apiGroups: [pavane.dev], resources: [componentbindings], verbs: [create, patch] }

project-controller:
  - *read
  - *planes
  - *events
  - { apiGroups: [""], resources: [events], verbs: [list, watch] }
  - { apiGroups: [""], resources: [secrets], verbs: [list, watch] }
  - { apiGroups: [""], resources: [namespaces], verbs: [get, list, watch, create, patch, delete] }
  # For a project's `access`. It can give only rights that it holds, and the roles that are named.
  - { apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [list, watch, create, patch, delete] }
  - { apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [pavane-viewer, pavane-oncall, pavane-developer], verbs: [bind] }
  - { apiGroups: [""], resources: [secrets], verbs: [get, update, patch, delete] }
  - { apiGroups: [openchoreo.dev], resources: [projects], verbs: [update] }
  - { apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: [list, watch] }
  - apiGroups: [openchoreo.dev]
    resources: [organizations, organizations/status, projects, projects/status, deploymentpipelines/status]
    verbs: [patch]
  - apiGroups: [openchoreo.dev]
    resources:
      [projects, environments, dataplanes, buildplanes, components, servicebindings, webapplicationbindings,
       scheduledtaskbindings, deployments, endpoints, releases, builds]
    verbs: [delete]
  - { apiGroups: [pavane.dev], resources: [componentbindings, resources, promotions, backups, restores], verbs: [delete] }
  # To note who has been told of them.
  - { apiGroups: [pavane.dev], resources: [promotions, alerts], verbs: [patch] }

environment-controller:
  - { apiGroups: [openchoreo.dev], resources: [organizations, projects, builds], verbs: [list, watch] }
  - { apiGroups: [openchoreo.dev], resources: [dataplanes, buildplanes], verbs: [connect] }
  - *events
  - apiGroups: [openchoreo.dev]
    resources: [environments, environments/status, dataplanes, dataplanes/status, buildplanes, buildplanes/status]
    verbs: [list, watch, patch]
  - apiGroups: [openchoreo.dev]
    resources: [environments, apibindings, servicebindings, webapplicationbindings, scheduledtaskbindings, deployments, endpoints, releases]
    verbs: [list, watch, delete]
  - { apiGroups: [pavane.dev], resources: [componentbindings], verbs: [list, watch, delete] }

credential-broker:
  - { apiGroups: [openchoreo.dev], resources: [dataplanes, buildplanes], verbs: [list, watch] }
  # `patch` is for the finalizer that keeps a credential until its plane is gone.
  - { apiGroups: [""], resources: [secrets], verbs: [get, list, watch, patch] }
  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
  - &reviews { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }

plane-relay:
  - { apiGroups: [openchoreo.dev], resources: [dataplanes, buildplanes], verbs: [list, watch] }
  - { apiGroups: [openchoreo.dev], resources: [dataplanes/status, buildplanes/status], verbs: [patch] }
  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }

admission:
  - *read
  - *list-revisions
  - *reviews
  - { apiGroups: [""], resources: [namespaces], verbs: [get] }
  - &watch-registrations
    apiGroups: [admissionregistration.k8s.io]
    resources: &registrations [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list, watch]
  - { apiGroups: [admissionregistration.k8s.io], resources: *registrations, resourceNames: [pavane], verbs: [patch] }
  # For its refusals.
  - { apiGroups: [audit.pavane.dev], resources: [auditentries], verbs: [create] }

audit-recorder:
  # To see whether a write was stored.
  - *read
  - { apiGroups: [""], resources: [secrets], verbs: [get, list, watch] }
  - { apiGroups: [audit.pavane.dev], resources: [auditentries], verbs: [get, list, watch, create, patch, delete] }
  - *watch-registrations
  - { apiGroups: [admissionregistration.k8s.io], resources: *registrations, resourceNames: [pavane-audit], verbs: [patch] }

# As itself, it writes only to the audit trail.
api-server:
  - *read
  - { apiGroups: [audit.pavane.dev], resources: [auditentries], verbs: [list, create] }
  - { apiGroups: [openchoreo.dev], resources: [dataplanes, buildplanes], verbs: [connect] }
  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
  - { apiGroups: [""], resources: [users, groups, serviceaccounts], verbs: [impersonate] }
  # To mask a Build's credentials in its output, and for those of Prometheus and OpenSearch.
  - { apiGroups: [""], resources: [secrets], verbs: [get] }
