# The image that you built from the Dockerfile and pushed to your registry.
image: ""
imagePullSecrets: []

# Names of Secrets that you create. The chart holds no secret itself.
secrets:
  nms: son-nms # keys: database_url, admin_token
  tls: # keys: ca.crt, tls.crt, tls.key
    nms: son-tls-nms
    radio: son-tls-radio
    agent: son-tls-agent

# Each service's `settings` become SON_* variables.
nms:
  settings: {controller: rlfnn}
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 6Gi}

agent:
  replicas: 3
  settings: {}
  resources:
    requests: {cpu: 50m, memory: 96Mi}
    limits: {memory: 512Mi}

radio:
  settings: {}
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 4Gi}
  # To run the gateway in the simulator's place, name both.
  gateway:
    secret: "" # gateway.toml, with the keys that it names; mounted at /network
    claim: "" # a PersistentVolumeClaim for the sheet, PM files and state; mounted at /data
