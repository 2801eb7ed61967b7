{{- $radio := dict "root" . "role" "radio" "replicas" 1 "command" (list "son" "simulator") "env" dict }}
{{- with .Values.radio.gateway }}
{{- if or .secret .claim }}
{{- $network := dict "secret" (dict "secretName" (required "set radio.gateway.secret too" .secret) "defaultMode" 0440) }}
{{- $data := dict "persistentVolumeClaim" (dict "claimName" (required "set radio.gateway.claim too" .claim)) }}
{{- $_ := set $radio "command" (list "son" "gateway" "--config" "/network/gateway.toml") }}
{{- $_ := set $radio "env" (dict "state_dir" "/data/state") }}
{{- $_ := set $radio "volumes" (dict "network" $network "data" $data) }}
{{- end }}
{{- end }}
{{ include "son.deployment" $radio }}
---
{{ include "son.service" (dict "root" . "role" "radio" "ports" (dict "grpc" 50051)) }}
