apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: shop}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata:
      name: web-1
      namespace: shop
      labels: {app: web, pod-template-hash: 7c}
      annotations: {example.com/password: hunter2}
    spec: &web
      nodeName: a
      automountServiceAccountToken: false
      hostNetwork: true
      nodeSelector: {kubernetes.io/arch: amd64}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 2
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: web}}
      containers:
        - name: main
          image: web
          command: [serve, hunter2]
          args: [--password=hunter2]
          env: [{name: PASSWORD, value: hunter2}]
          ports: [{containerPort: 8080}]
          resources:
            requests: {cpu: 500m, ephemeral-storage: 1Gi}
            limits: {cpu: 2, example.com/fpga: 1}
      volumes:
        - name: cache
          emptyDir: {medium: Memory}
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: web-2
      namespace: shop
      labels: {app: web, pod-template-hash: 9d}
    spec: *web
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: shop, namespace: shop}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers:
        - name: agent
          image: agent
          env: [{name: TOKEN, value: hunter2}]
          resources: {limits: {cpu: 100m}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: karpenter, namespace: shop}
spec:
  selector: {matchLabels: {app: karpenter}}
  template:
    metadata: {labels: {app: karpenter}}
    spec:
      containers:
        - name: controller
          image: karpenter:1.9.0
          env:
            - {name: FEATURE_GATES, value: "NodeRepair=false,SpotToSpotConsolidation=true"}
            - {name: TOKEN, value: hunter2}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop, namespace: shop}
spec:
  minAvailable: 50%
  selector: {matchLabels: {app: web}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: shop}
provisioner: ebs.csi.aws.com
parameters: {type: gp3, password: hunter2}
allowedTopologies:
  - matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [a]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: shop}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  storageClassName: shop
  csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1, volumeAttributes: {password: hunter2}}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: shop, namespace: shop}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  storageClassName: shop
  volumeName: shop
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 9
---
apiVersion: v1
kind: Service
metadata: {name: shop, namespace: shop}
spec:
  type: LoadBalancer
  ports: [{port: 80}]
