apiVersion: karpenter.azure.com/v1beta1
kind: AKSNodeClass
metadata:
  name: azure-linux
spec:
  imageFamily: AzureLinux
  osDiskSizeGB: 128
