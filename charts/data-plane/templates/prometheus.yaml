{{- with .Values.prometheus }}
{{- if .enabled }}
{{- $namespace := $.Values.namespace.name }}
{{- $metadata := dict "name" "prometheus" "namespace" $namespace }}
{{- $labels := toJson (dict "app.kubernetes.io/name" "prometheus") }}
{{- $config := tpl ($.Files.Get "prometheus.yaml") $ }}
{{- $role := printf "pavane-prometheus-%s" $namespace }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: {{ quote $role }} }
rules:
  - { apiGroups: [""], resources: [nodes, pods], verbs: [list, watch] }
  - { apiGroups: [""], resources: [nodes/metrics], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: {{ quote $role }} }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }} }
subjects: [{ kind: ServiceAccount, name: prometheus, namespace: {{ quote $namespace }} }]
---
apiVersion: v1
kind: ConfigMap
metadata: {{ toJson $metadata }}
data: { prometheus.yaml: {{ toJson $config }} }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{ toJson (merge (dict "annotations" (dict "helm.sh/resource-policy" "keep")) $metadata) }}
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: {{ .size }}Gi } }
  {{- with .storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ toJson $metadata }}
spec:
  strategy: { type: Recreate }
  selector: { matchLabels: {{ $labels }} }
  template:
    metadata: { labels: {{ $labels }}, annotations: { pavane.dev/config: {{ sha256sum $config | quote }} } }
    spec:
      serviceAccountName: prometheus
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .imagePullSecrets }}
      securityContext: { runAsNonRoot: true, {{ if not $.Values.userFromCluster }}runAsUser: 65532, fsGroup: 65532, {{ end }}seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: prometheus
          image: {{ quote .image }}
          args:
            - --config.file=/etc/prometheus/prometheus.yaml
            - --web.listen-address=127.0.0.1:9090
            - --storage.tsdb.path=/data
            - --storage.tsdb.retention.time={{ .retention }}
            - --storage.tsdb.retention.size={{ mul .size 820 }}MB
          resources: {{ toJson .resources }}
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: config, mountPath: /etc/prometheus }
            - { name: data, mountPath: /data }
      volumes:
        - { name: config, configMap: { name: prometheus } }
        - { name: data, persistentVolumeClaim: { claimName: prometheus } }
---
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  clusterIP: None
  selector: {{ $labels }}
  ports: [{ port: 9090 }]
{{- end }}
{{- end }}
