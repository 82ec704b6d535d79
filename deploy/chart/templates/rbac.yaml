apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "nodeledger.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- if .Values.watchThisCluster }}
{{- $role := printf "%s:%s" .Release.Namespace .Release.Name }}
---
# The rules of rbac.yaml and rbac-apply.yaml, which say what each is for. A test keeps them equal.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $role }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools, provisioners, nodeclaims, machines]
    verbs: [list, watch]
  - apiGroups: [karpenter.k8s.aws, karpenter.azure.com, eks.amazonaws.com]
    resources: [ec2nodeclasses, awsnodetemplates, aksnodeclasses, nodeclasses]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - nodepools.karpenter.sh
      - provisioners.karpenter.sh
      - ec2nodeclasses.karpenter.k8s.aws
      - awsnodetemplates.karpenter.k8s.aws
      - aksnodeclasses.karpenter.azure.com
      - nodeclasses.eks.amazonaws.com
    verbs: [get]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  {{- if .Values.allowApply }}
  - apiGroups: [karpenter.sh, karpenter.k8s.aws, karpenter.azure.com, eks.amazonaws.com]
    resources: [nodepools, provisioners, ec2nodeclasses, awsnodetemplates, aksnodeclasses, nodeclasses]
    verbs: [create, patch, delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $role }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
{{- end }}
