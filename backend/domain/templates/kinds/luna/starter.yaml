labels: elotl-luna=true
binSelectPodCpuThreshold: "3.0"
binSelectPodMemoryThreshold: 2G
reuseBinSelectNodes: true
scaleDown:
  nodeUnneededDuration: 5m
