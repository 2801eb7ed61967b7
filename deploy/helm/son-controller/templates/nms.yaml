{{- $env := dict "radio_address" (printf "%s-radio:50051" .Release.Name) "database_url_file" "/secrets/database_url" "admin_token_file" "/secrets/admin_token" }}
{{- $volumes := dict "secrets" (dict "secret" (dict "secretName" .Values.secrets.nms "defaultMode" 0440)) }}
{{ include "son.deployment" (dict "root" . "role" "nms" "replicas" 1 "command" (list "son" "nms") "env" $env "volumes" $volumes) }}
---
{{ include "son.service" (dict "root" . "role" "nms" "ports" (dict "grpc" 50052 "http" 8000)) }}
