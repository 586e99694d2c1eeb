{{- if .Values.acme.enabled }}
{{- $metadata := dict "name" "gateway-certificates" "namespace" .Values.namespace.name }}
{{- $account := toJson (merge (dict "kind" "ServiceAccount") $metadata) }}
{{- $labels := toJson (dict "app.kubernetes.io/name" "gateway-certificates") }}
{{- $role := printf "pavane:gateway-certificates:%s" .Values.namespace.name }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: acmecertificates.pavane.dev
  annotations: { helm.sh/resource-policy: keep }
spec:
  group: pavane.dev
  scope: Namespaced
  names: { kind: AcmeCertificate, plural: acmecertificates, singular: acmecertificate }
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
          description: A certificate that gateway-certificates keeps in the Secret of the same name. Pavane writes it.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [host, gateway]
              properties:
                host: { type: string, maxLength: 253, pattern: "^[a-z0-9][a-z0-9.-]*$" }
                gateway: { type: string, description: "The Gateway in this namespace whose listener `http` gets the challenge." }
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              default:
                conditions: [{ type: Ready, status: Unknown, reason: CertificatePending, message: gateway-certificates has not read it yet }]
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: {{ quote $role }} }
rules:
  - { apiGroups: [pavane.dev], resources: [acmecertificates], verbs: [list, watch] }
  - { apiGroups: [pavane.dev], resources: [acmecertificates/status], verbs: [patch] }
  # It reads and writes only those with its own label.
  - { apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, patch] }
  - { apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch] }
  - { apiGroups: [gateway.networking.k8s.io], resources: [httproutes, grpcroutes], verbs: [list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: {{ quote $role }} }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }} }
subjects: [{{ $account }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $metadata }}
rules:
  - { apiGroups: [pavane.dev], resources: [acmecertificates], verbs: [create, patch, delete] }
  - { apiGroups: [gateway.networking.k8s.io], resources: [gateways, httproutes], verbs: [list, create, patch, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $metadata }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: gateway-certificates }
subjects: [{{ $account }}]
{{- $env := .Values.acme.env }}
{{- with .Values.acme.ca }}
{{- $env = append $env (dict "name" "SSL_CERT_FILE" "value" "/etc/acme/ca.crt") }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ toJson $metadata }}
data: { ca.crt: {{ toJson . }} }
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ toJson $metadata }}
spec:
  # One pod answers the challenges. A renewal has weeks to spare, so it may be away for a while.
  replicas: 1
  strategy: { type: Recreate }
  selector: { matchLabels: {{ $labels }} }
  template:
    metadata:
      labels: {{ $labels }}
      annotations: { pavane.dev/authority: {{ sha256sum .Values.acme.ca | trunc 16 | quote }} }
    spec:
      serviceAccountName: gateway-certificates
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.acme.imagePullSecrets }}
      securityContext: { runAsNonRoot: true, {{ if not .Values.userFromCluster }}runAsUser: 65532, {{ end }}seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: gateway-certificates
          image: {{ .Values.acme.image | default (printf "pavane/gateway-certificates:%s" .Chart.AppVersion) | quote }}
          args:
            - {{ print "--public-gateway=" .Values.public.name | toJson }}
            {{- with .Values.acme.directory }}
            - {{ print "--directory=" . | toJson }}
            {{- end }}
            {{- with .Values.acme.generatedDomains }}
            - {{ print "--generated-domains=" (join "," .) | toJson }}
            {{- end }}
          env: {{ toJson $env }}
          ports: [{ name: http, containerPort: 8080 }]
          readinessProbe: { httpGet: { path: /healthz, port: 8080 }, periodSeconds: 2, timeoutSeconds: 5 }
          resources: {{ toJson .Values.acme.resources }}
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts: [{ name: authority, mountPath: /etc/acme, readOnly: true }]
      volumes: [{ name: authority, configMap: { name: gateway-certificates, optional: true } }]
---
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  selector: {{ $labels }}
  ports: [{ name: http, port: 80, targetPort: http }]
{{- end }}
