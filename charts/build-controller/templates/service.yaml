{{ include "pavane.service" . }}
