apiVersion: eks.amazonaws.com/v1
kind: NodeClass
metadata:
  name: custom
spec:
  role: my-node-role
  # Replace my-cluster with the value of the tag on your subnets and security groups.
  subnetSelectorTerms:
    - tags:
        karpenter.sh/discovery: my-cluster
  securityGroupSelectorTerms:
    - tags:
        karpenter.sh/discovery: my-cluster
  ephemeralStorage:
    size: 80Gi
