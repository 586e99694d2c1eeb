{{ include "pavane.webhooks" . }}
