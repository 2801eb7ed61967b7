{{/* Each takes a dictionary of `root` and `role`. */}}

{{- define "son.name" -}}
{{ .root.Release.Name }}-{{ .role }}
{{- end }}

{{- define "son.labels" -}}
app.kubernetes.io/name: son-controller
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .role }}
{{- end }}

{{/* Also takes `replicas`, `command`, `env`, and `volumes` by the folder that each is mounted on. */}}
{{- define "son.deployment" -}}
{{- $values := .root.Values }}
{{- $service := index $values .role }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "son.name" . }}
  labels: {{- include "son.labels" . | nindent 4 }}
spec:
  replicas: {{ .replicas }}
  strategy:
    # There must never be two of the NMS or the radio.
    type: {{ eq .role "agent" | ternary "RollingUpdate" "Recreate" }}
  selector:
    matchLabels: {{- include "son.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "son.labels" . | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # their variables could be taken for SON_* settings
      imagePullSecrets: {{ toJson $values.imagePullSecrets }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: {{ .role }}
          image: {{ required "set image to the one that you built and pushed" $values.image | quote }}
          command: {{ toJson .command }}
          env:
            - {name: SON_METRICS_LISTEN, value: "0.0.0.0:9100"}
            {{- range $name, $value := merge (dict) $service.settings .env }}
            - name: SON_{{ upper $name }}
              value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 9100}
          startupProbe:
            httpGet: {port: metrics, path: /metrics}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {port: metrics, path: /metrics}
            timeoutSeconds: 10
          readinessProbe:
            tcpSocket: {port: {{ index (dict "radio" 50051 "nms" 50052 "agent" 50053) .role }}}
            periodSeconds: 2
          resources: {{ toJson $service.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: certs, mountPath: /certs/{{ .role }}}
            - {name: tmp, mountPath: /tmp}
            {{- range $folder, $_ := .volumes }}
            - {name: {{ $folder }}, mountPath: /{{ $folder }}}
            {{- end }}
      volumes:
        - name: certs
          secret: {secretName: {{ index $values.secrets.tls .role | quote }}, defaultMode: 0440}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
        {{- range $folder, $source := .volumes }}
        - {{ merge (dict "name" $folder) $source | toJson }}
        {{- end }}
{{- end }}

{{/* Also takes `ports`, by name. */}}
{{- define "son.service" -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "son.name" . }}
  labels: {{- include "son.labels" . | nindent 4 }}
spec:
  selector: {{- include "son.labels" . | nindent 4 }}
  ports:
    {{- range $name, $port := .ports }}
    - {name: {{ $name }}, port: {{ $port }}}
    {{- end }}
{{- end }}
