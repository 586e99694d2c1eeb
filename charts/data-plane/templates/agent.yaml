{{- with .Values.agent }}
{{- if .relay }}
{{- $namespace := $.Values.namespace.name }}
{{- $metadata := dict "name" "plane-agent" "namespace" $namespace }}
{{- $labels := toJson (dict "app.kubernetes.io/name" "plane-agent") }}
---
apiVersion: v1
kind: Secret
metadata: { name: plane-agent-join, namespace: {{ quote $namespace }} }
data:
  token: {{ required "agent.token: pavane plane join prints one" .token | b64enc | quote }}
  ca.crt: {{ required "agent.relayCa: pavane plane join prints it" .relayCa | quote }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $metadata }}
---
# It gives each controller its rights, and a Release may hold any object.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: {{ printf "pavane:plane-agent:%s" $namespace | quote }} }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin }
subjects: [{{ toJson (merge (dict "kind" "ServiceAccount") $metadata) }}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ toJson $metadata }}
spec:
  replicas: {{ .replicas }}
  selector: { matchLabels: {{ $labels }} }
  template:
    metadata:
      labels: {{ $labels }}
      annotations: { pavane.dev/token: {{ sha256sum .token | trunc 16 | quote }} }
    spec:
      serviceAccountName: plane-agent
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .imagePullSecrets }}
      securityContext: { runAsNonRoot: true, {{ if not $.Values.userFromCluster }}runAsUser: 65532, {{ end }}seccompProfile: { type: RuntimeDefault } }
      topologySpreadConstraints:
        - { maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: { matchLabels: {{ $labels }} } }
      volumes: [{ name: join, secret: { secretName: plane-agent-join } }]
      containers:
        - name: plane-agent
          image: {{ .image | default (printf "pavane/plane-agent:%s" $.Chart.AppVersion) | quote }}
          command: {{ toJson .command }}
          args: [{{ printf "--relay-url=%s" .relay | toJson }}, "--admin-listen=0.0.0.0:8080"]
          env: {{ toJson .env }}
          readinessProbe: { httpGet: { path: /readyz, port: 8080 }, periodSeconds: 2, timeoutSeconds: 5 }
          livenessProbe: { httpGet: { path: /healthz, port: 8080 }, timeoutSeconds: 5, failureThreshold: 6 }
          resources: {{ toJson .resources }}
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts: [{ name: join, mountPath: /var/run/pavane/join, readOnly: true }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ toJson $metadata }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: { matchLabels: {{ $labels }} }
{{- end }}
{{- end }}
