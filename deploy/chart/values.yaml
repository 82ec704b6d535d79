image:
  # Build the Dockerfile, and push the image to a registry that the cluster can pull from.
  repository: nodeledger
  # By default, the chart's appVersion.
  tag: ""
  pullSecrets: []

# A Secret whose keys become variables. It needs NODELEDGER_DATABASE_URL, of a Postgres that you run, and
# NODELEDGER_SECRET_KEY. Tokens and NODELEDGER_OIDC_CLIENT_SECRET go there too.
existingSecret: nodeledger

replicas: 1
# Watch the cluster that it runs in. Without it, the chart grants nothing.
watchThisCluster: true
# Let editors apply templates. It also grants writing this cluster's.
allowApply: false
# More flags of `nodeledger serve`, such as --oidc-issuer=https://login.example.com
args: []
# More variables, volumes and mounts, as in a Pod: for the certificate of a database's authority, or a kubeconfig.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

ingress:
  # Set it to get an Ingress. It also sets --public-url.
  host: ""
  className: ""
  tlsSecret: ""
  # The addresses or ranges of the ingress controller or load balancer. Without them, everyone who comes through it
  # shares one limit on sign-ins. Whatever has an address in these ranges can pose as any client.
  trustedProxies: []
  annotations: {}

serviceAccount:
  # For a cloud's workload identity.
  annotations: {}
podLabels: {}
podAnnotations: {}
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}
nodeSelector: {}
tolerations: []
