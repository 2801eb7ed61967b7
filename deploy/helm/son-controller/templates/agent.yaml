{{- $env := dict "nms_address" (printf "%s-nms:50052" .Release.Name) "radio_address" (printf "%s-radio:50051" .Release.Name) }}
{{ include "son.deployment" (dict "root" . "role" "agent" "replicas" .Values.agent.replicas "command" (list "son" "agent") "env" $env) }}
