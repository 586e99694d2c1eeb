{{- if .Values.registry.enabled }}
{{- $metadata := dict "name" "registry" "namespace" .Values.namespace.name }}
{{- $labels := toJson (dict "app.kubernetes.io/name" "registry") }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ toJson $metadata }}
data:
  config.yml: |
    version: 0.1
    log: { level: warn }
    storage: { filesystem: { rootdirectory: /images }, delete: { enabled: true } }
    http: { addr: ":5000" }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{ toJson (merge (dict "annotations" (dict "helm.sh/resource-policy" "keep")) $metadata) }}
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: {{ quote .Values.registry.size }} } }
  {{- with .Values.registry.storageClass }}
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
    metadata: { labels: {{ $labels }} }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, {{ if not .Values.userFromCluster }}runAsUser: 65532, fsGroup: 65532, {{ end }}seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: registry
          image: {{ quote .Values.registry.image }}
          command: [registry, serve, /etc/registry/config.yml]
          ports: [{ containerPort: 5000 }]
          readinessProbe: { tcpSocket: { port: 5000 }, periodSeconds: 1 }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: config, mountPath: /etc/registry }
            - { name: images, mountPath: /images }
      volumes:
        - { name: config, configMap: { name: registry } }
        - { name: images, persistentVolumeClaim: { claimName: registry } }
---
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  type: NodePort
  selector: {{ $labels }}
  ports: [{ port: 5000, nodePort: {{ .Values.registry.nodePort }} }]
{{- end }}
