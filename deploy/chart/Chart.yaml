apiVersion: v2
name: nodeledger
description: Nodes, cost and provisioning history of Kubernetes fleets
type: application
version: 0.1.0
appVersion: 0.1.0
