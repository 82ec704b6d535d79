# Gives the role of rbac.yaml to the group nodeledger, which an EKS access entry names. Apply it beside rbac.yaml, and
# only in a cluster that is connected through a cloud account: the group's members can read all pods and classes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodeledger-eks
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nodeledger
subjects:
  - kind: Group
    name: nodeledger
    apiGroup: rbac.authorization.k8s.io
