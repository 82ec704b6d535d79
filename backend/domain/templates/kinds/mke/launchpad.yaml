apiVersion: launchpad.mirantis.com/mke/v1.6
kind: mke
metadata:
  name: main
spec:
  hosts:
    - role: manager
      ssh:
        address: 10.0.0.1
    - role: worker
      ssh:
        address: 10.0.0.2
  mke:
    version: 3.7.15
    adminPassword: ${MKE_PASSWORD}
