{{- $account := dict "name" "traefik" "namespace" .Release.Namespace }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $account }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: "pavane:gateway" }
rules:
  - { apiGroups: [""], resources: [namespaces, nodes, services, secrets, configmaps], verbs: [get, list, watch] }
  - { apiGroups: [""], resources: [pods], verbs: [get] }
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch] }
  - { apiGroups: [gateway.networking.k8s.io, traefik.io], resources: ["*"], verbs: [get, list, watch] }
  - { apiGroups: [gateway.networking.k8s.io], resources: ["*/status"], verbs: [update] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: "pavane:gateway" }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "pavane:gateway" }
subjects: [{{ toJson (merge (dict "kind" "ServiceAccount") $account) }}]
