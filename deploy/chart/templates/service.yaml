apiVersion: v1
kind: Service
metadata:
  {{- include "nodeledger.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "nodeledger.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- with .Values.ingress.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "nodeledger.metadata" $ | nindent 2 }}
  annotations: {{ toJson $.Values.ingress.annotations }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote . }}]
      secretName: {{ quote $.Values.ingress.tlsSecret }}
  rules:
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ $.Release.Name }}, port: {name: http}}
{{- end }}
