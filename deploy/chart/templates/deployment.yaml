apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "nodeledger.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "nodeledger.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "nodeledger.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      # A Service named nodeledger would otherwise fill the environment with NODELEDGER_ variables.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      volumes: {{ toJson .Values.extraVolumes }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "nodeledger.selector" . | nindent 14 }}
      containers:
        - name: nodeledger
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          args:
            - serve
            {{- if .Values.watchThisCluster }}
            - --in-cluster
            {{- end }}
            {{- if .Values.allowApply }}
            - --allow-apply
            {{- end }}
            {{- range .Values.args }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: NODELEDGER_LISTEN, value: "0.0.0.0:8080"}
            - name: NODELEDGER_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: {{ quote .Values.existingSecret }}, key: NODELEDGER_DATABASE_URL}
            {{- with .Values.ingress.host }}
            - {name: NODELEDGER_PUBLIC_URL, value: "https://{{ . }}"}
            {{- end }}
            {{- with .Values.ingress.trustedProxies }}
            - {name: NODELEDGER_TRUSTED_PROXY, value: {{ join "," . | quote }}}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          envFrom:
            - secretRef: {name: {{ quote .Values.existingSecret }}}
          volumeMounts: {{ toJson .Values.extraVolumeMounts }}
          ports:
            - {name: http, containerPort: 8080}
          # Migrations run before the first answer.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 900
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
