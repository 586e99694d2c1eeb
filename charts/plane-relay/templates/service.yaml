{{ include "pavane.service" . }}
{{- with .Values.agents.serviceType }}
---
apiVersion: v1
kind: Service
metadata: {{ dict "name" "plane-relay-agents" "namespace" $.Release.Namespace "annotations" $.Values.agents.annotations | toJson }}
spec:
  type: {{ . }}
  selector: { app.kubernetes.io/name: plane-relay, app.kubernetes.io/part-of: pavane }
  ports: [{ name: https, port: 8443, targetPort: https }]
{{- end }}
