# What each controller may do on a data or build plane. The broker keeps a ServiceAccount in `pavane-system` and a
# ClusterRole `pavane:<controller>` with these rules on each plane, and hands out tokens for that account.

# A Release may hold any object, RBAC included.
release-controller:
  - { apiGroups: ["*"], resources: ["*"], verbs: ["*"] }
  - { nonResourceURLs: ["*"], verbs: ["*"] }

deployment-controller:
  - &definitions { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch] }
  - &namespaces { apiGroups: [""], resources: [namespaces], verbs: [get, list, watch, create] }
  - { apiGroups: [""], resources: [pods, events], verbs: [get, list, watch] }
  # To quote a crashed container's last lines, with its Secrets' values masked.
  - { apiGroups: [""], resources: [pods/log, secrets], verbs: [get] }
  - { apiGroups: [""], resources: [configmaps, services], verbs: &manage [get, list, watch, create, patch, delete] }
  - { apiGroups: [""], resources: [persistentvolumeclaims, serviceaccounts], verbs: *manage }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: *manage }
  - { apiGroups: [apps], resources: [deployments], verbs: *manage }
  - { apiGroups: [batch], resources: [cronjobs, jobs], verbs: *manage }
  - { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: *manage }
  - { apiGroups: [secrets-store.csi.x-k8s.io], resources: [secretproviderclasses], verbs: *manage }
  - &network { apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: *manage }
  - &cilium { apiGroups: [cilium.io], resources: [ciliumnetworkpolicies], verbs: *manage }

endpoint-controller:
  - *definitions
  - *namespaces
  - { apiGroups: [gateway.networking.k8s.io], resources: [httproutes, grpcroutes, backendtlspolicies], verbs: *manage }
  - { apiGroups: [gateway.envoyproxy.io], resources: [securitypolicies, backendtrafficpolicies], verbs: *manage }
  - { apiGroups: [traefik.io], resources: [middlewares], verbs: *manage }
  - { apiGroups: [pavane.dev], resources: [authpolicies, acmecertificates], verbs: *manage }
  # For own domains.
  - { apiGroups: [gateway.networking.k8s.io], resources: [gateways], verbs: *manage }
  - { apiGroups: [cert-manager.io], resources: [certificates], verbs: *manage }
  # For an Endpoint whose backend is outside the cluster.
  - { apiGroups: [""], resources: [services], verbs: *manage }
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: *manage }

project-controller:
  - *definitions
  - { apiGroups: [""], resources: [namespaces], verbs: [get, list, watch, create, delete] }
  - { apiGroups: [""], resources: [resourcequotas, limitranges, secrets], verbs: *manage }
  - { apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: *manage }
  - { apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [view, edit, admin], verbs: [bind] }
  # To roll the pods that use a Secret which has changed.
  - { apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [patch] }
  # To see what a namespace holds before it is deleted.
  - { apiGroups: ["*"], resources: ["*"], verbs: [list] }
  - &kept-data { apiGroups: [""], resources: [persistentvolumeclaims, configmaps], verbs: [list, watch] }
  - *network
  - *cilium

environment-controller:
  - *definitions
  - { apiGroups: [""], resources: [namespaces], verbs: [get, list, watch, delete] }
  - *kept-data
  - { apiGroups: [gateway.networking.k8s.io], resources: [gateways, gatewayclasses], verbs: [list, watch] }

build-controller:
  - *definitions
  - *namespaces
  - { apiGroups: [""], resources: [serviceaccounts, secrets], verbs: *manage }
  - { apiGroups: [""], resources: [pods, pods/log], verbs: [get, list] }
  # To stop a cancelled run and keep its output, and to hear of a run's end before its Job does.
  - { apiGroups: [""], resources: [pods], verbs: [patch, watch] }
  - { apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: *manage }
  - { apiGroups: [batch], resources: [jobs], verbs: *manage }
  - { apiGroups: [argoproj.io], resources: [workflows], verbs: *manage }
  # Held only so that it can be given to the runs' own account.
  - { apiGroups: [argoproj.io], resources: [workflowtaskresults], verbs: [create, get, list, watch, update, patch] }
  - { apiGroups: [tekton.dev], resources: [pipelineruns], verbs: *manage }
  - { apiGroups: [tekton.dev], resources: [taskruns], verbs: [get] }

backup-controller:
  - *definitions
  - *namespaces
  - { apiGroups: [""], resources: [secrets, services, persistentvolumeclaims], verbs: *manage }
  - { apiGroups: [batch], resources: [jobs], verbs: *manage }
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
  - { apiGroups: [""], resources: [events], verbs: [get, list, watch] }
  # For a restore, which locks a claim, stops its pods and gives it another volume.
  - { apiGroups: [""], resources: [configmaps], verbs: [get, create, delete] }
  - { apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete] }
  - { apiGroups: [""], resources: [persistentvolumes], verbs: [get, patch] }

# For a Prometheus with `onPlane`.
delivery-controller:
  - &find-service { apiGroups: [""], resources: [services], verbs: [get] }
  - { apiGroups: [""], resources: [pods], verbs: [list] }
  - { apiGroups: [""], resources: [pods/portforward], verbs: [get, create] }

# It checks the user's `access` itself, and only then uses these.
api-server:
  - { apiGroups: [""], resources: [pods, pods/log], verbs: [get, list] }
  - { apiGroups: [""], resources: [pods/exec, pods/portforward], verbs: [get, create] }
  # For `pavane deploy`, which sends its folder to a step's standard input.
  - { apiGroups: [""], resources: [pods/attach], verbs: [get, create] }
  - *find-service
  # For `pavane run`.
  - { apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get] }
  - { apiGroups: [batch], resources: [cronjobs], verbs: [get] }
  - { apiGroups: [batch], resources: [jobs], verbs: [get, create, delete] }
  # For `pavane resource purge`.
  - { apiGroups: [""], resources: [persistentvolumeclaims, secrets, configmaps], verbs: [get, list, delete] }
  # To mask them in a Build's output.
  - { apiGroups: [""], resources: [secrets], verbs: [get] }
