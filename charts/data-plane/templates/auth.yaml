{{- if .Values.auth.enabled }}
{{- $metadata := dict "name" "gateway-auth" "namespace" .Values.namespace.name }}
{{- $labels := toJson (dict "app.kubernetes.io/name" "gateway-auth") }}
{{- $role := printf "pavane:gateway-auth:%s" .Values.namespace.name }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: authpolicies.pavane.dev
  annotations: { helm.sh/resource-policy: keep }
spec:
  group: pavane.dev
  scope: Namespaced
  names: { kind: AuthPolicy, plural: authpolicies, singular: authpolicy }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: ".status.conditions[0].status" }
        - { name: Message, type: string, jsonPath: ".status.conditions[0].message" }
      schema:
        openAPIV3Schema:
          description: What gateway-auth demands of a route's requests. Pavane writes it.
          type: object
          # No field may be dropped, so that gateway-auth can refuse one that it does not know.
          properties:
            spec: { type: object, x-kubernetes-preserve-unknown-fields: true }
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: {{ quote $role }} }
rules:
  - { apiGroups: [pavane.dev], resources: [authpolicies], verbs: [list, watch] }
  - { apiGroups: [pavane.dev], resources: [authpolicies/status], verbs: [patch] }
  # It asks only for those that a policy in the same namespace names.
  - { apiGroups: [""], resources: [secrets], verbs: [list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: {{ quote $role }} }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }} }
subjects: [{{ toJson (merge (dict "kind" "ServiceAccount") $metadata) }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $metadata }}
# To find its other replicas.
rules: [{ apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $metadata }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: gateway-auth }
subjects: [{{ toJson (merge (dict "kind" "ServiceAccount") $metadata) }}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ toJson $metadata }}
spec:
  replicas: {{ .Values.auth.replicas }}
  strategy: { rollingUpdate: { maxUnavailable: 0 } }
  selector: { matchLabels: {{ $labels }} }
  template:
    metadata: { labels: {{ $labels }} }
    spec:
      serviceAccountName: gateway-auth
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.auth.imagePullSecrets }}
      securityContext: { runAsNonRoot: true, {{ if not $.Values.userFromCluster }}runAsUser: 65532, {{ end }}seccompProfile: { type: RuntimeDefault } }
      topologySpreadConstraints:
        - { maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: { matchLabels: {{ $labels }} } }
      containers:
        - name: gateway-auth
          image: {{ .Values.auth.image | default (printf "pavane/gateway-auth:%s" .Chart.AppVersion) | quote }}
          command: {{ toJson .Values.auth.command }}
          env: {{ prepend .Values.auth.env (fromYaml "{name: PAVANE_POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}") | toJson }}
          ports: [{ containerPort: 8080 }]
          readinessProbe: { httpGet: { path: /readyz, port: 8080 }, periodSeconds: 2, timeoutSeconds: 5 }
          livenessProbe: { httpGet: { path: /healthz, port: 8080 }, timeoutSeconds: 5, failureThreshold: 6 }
          # The Service goes on sending requests for a moment.
          lifecycle: { preStop: { sleep: { seconds: 3 } } }
          resources: {{ toJson .Values.auth.resources }}
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ toJson $metadata }}
spec:
  maxUnavailable: 1
  selector: { matchLabels: {{ $labels }} }
---
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  {{- with .Values.auth.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector: {{ $labels }}
  ports: [{ port: 80, targetPort: 8080 }]
{{- end }}
