apiVersion: karpenter.sh/v1alpha5
kind: Provisioner
metadata:
  name: general
spec:
  providerRef:
    name: default
  consolidation:
    enabled: true
  limits:
    resources:
      cpu: "200"
