{{- /* One pod for all controllers. Each container gets only its own account's tokens, from `account-tokens`. */ -}}
{{- if dig "onePod" "enabled" false (.Values.global | default dict) }}
{{- $pod := dict "name" "controllers" "Release" .Release "labels" (include "pavane.sharedPodLabels" . | fromJson) -}}
{{- $members := list }}{{ $names := list }}{{ $containers := list }}{{ $pullSecrets := list }}
{{- $own := list (dict "serviceAccountToken" (dict "path" "token")) (dict "configMap" (dict "name" "kube-root-ca.crt")) -}}
{{- $own = append $own (dict "downwardAPI" (dict "items" (list (dict "path" "namespace" "fieldRef" (dict "fieldPath" "metadata.namespace"))))) -}}
{{- $volumes := list (dict "name" "accounts" "emptyDir" (dict "medium" "Memory")) (dict "name" "own-account" "projected" (dict "sources" $own)) -}}
{{- range $name, $chart := omit .Subcharts "crds" }}
  {{- $context := dict "Chart" $chart.Chart "Values" $chart.Values "Release" $.Release -}}
  {{- include "pavane.describe" $context -}}
  {{- if $context.sharesPod }}
    {{- $members = append $members $context }}{{ $names = append $names $name }}
    {{- $containers = append $containers (include "pavane.container" $context) }}
    {{- $volumes = concat $volumes $context.volumes | uniq }}
    {{- $pullSecrets = concat $pullSecrets $chart.Values.imagePullSecrets | uniq }}
  {{- end }}
{{- end }}
{{- if not $members }}{{ fail "global.onePod.enabled: no controller is enabled" }}{{ end }}
{{- $_ := set $pod "Values" (merge (dict "imagePullSecrets" $pullSecrets) .Values.global.onePod) }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "pavane.metadata" $pod }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "pavane.metadata" $pod }}
rules: [{ apiGroups: [""], resources: [serviceaccounts/token], resourceNames: {{ toJson $names }}, verbs: [create] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "pavane.metadata" $pod }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: controllers }
subjects: [{ kind: ServiceAccount, name: controllers, namespace: {{ quote .Release.Namespace }} }]
{{ include "pavane.pods" $pod }}
      serviceAccountName: controllers
      automountServiceAccountToken: false
      volumes: {{ toJson $volumes }}
      initContainers:
        - name: account-tokens
          image: {{ quote (last $members).image }}
          imagePullPolicy: {{ (last $members).Values.image.pullPolicy }}
          args: [account-tokens, {{ printf "--accounts=%s" (join "," $names) | quote }}]
          restartPolicy: Always
          startupProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1, failureThreshold: 300 }
          resources: { requests: { cpu: 1m, memory: 8Mi }, limits: { memory: 64Mi } }
          {{ include "pavane.containerSecurity" . }}
          volumeMounts:
            - { name: accounts, mountPath: /var/run/pavane/accounts }
            - { name: own-account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true }
      containers: {{ join "\n" $containers | nindent 8 }}
{{- end }}
