# Lets nodeledger apply and delete node templates. Apply it beside rbac.yaml, and only where that is wanted:
# whoever can write a node class decides what runs on the nodes, and with which IAM role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodeledger-apply
rules:
  - apiGroups: [karpenter.sh, karpenter.k8s.aws, karpenter.azure.com, eks.amazonaws.com]
    resources: [nodepools, provisioners, ec2nodeclasses, awsnodetemplates, aksnodeclasses, nodeclasses]
    verbs: [create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodeledger-apply
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nodeledger-apply
subjects:
  - kind: ServiceAccount
    name: nodeledger
    namespace: nodeledger
