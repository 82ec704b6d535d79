# All that nodeledger needs in a cluster: it only reads, and never Secrets.
# Leave a rule out to do without its feature; the cluster's page names what is missing.
# An EKS cluster that is connected through a cloud account also needs rbac-eks.yaml.
apiVersion: v1
kind: Namespace
metadata:
  name: nodeledger
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodeledger
  namespace: nodeledger
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodeledger
rules:
  # Nodes and their cost.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # The cluster's identity.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  # Why nodes came and went.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  # Who asked for a node, and what pods need of one. A Pod's environment and arguments are never kept.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # The versions of Karpenter, Luna, MKE and Istio. Only their names, versions and one feature gate are kept.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  # Node groups that cannot grow.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
  # Karpenter's pools and launches.
  - apiGroups: [karpenter.sh]
    resources: [nodepools, provisioners, nodeclaims, machines]
    verbs: [list, watch]
  # Node classes, with their user data.
  - apiGroups: [karpenter.k8s.aws, karpenter.azure.com, eks.amazonaws.com]
    resources: [ec2nodeclasses, awsnodetemplates, aksnodeclasses, nodeclasses]
    verbs: [list, watch]
  # Validating templates by the cluster's own rules.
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
  # The rules from here on are optional. Without them a cluster stays ok, and a plan says what it did not check.
  # What keeps a node from being drained.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  # The room that daemons take on new nodes.
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list, watch]
  # The labels by which pod affinities select namespaces.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  # The zones to which volumes tie pods.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  # Which workloads scale by themselves. This is only recorded.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  # Which Services have load balancers. This is only recorded.
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodeledger
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nodeledger
subjects:
  - kind: ServiceAccount
    name: nodeledger
    namespace: nodeledger
