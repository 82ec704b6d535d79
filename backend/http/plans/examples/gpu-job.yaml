apiVersion: batch/v1
kind: Job
metadata:
  name: training
  namespace: default
spec:
  parallelism: 4
  completions: 4
  template:
    spec:
      restartPolicy: Never
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
      containers:
        - name: train
          image: example
          resources:
            requests:
              cpu: "4"
              memory: 16Gi
            limits:
              nvidia.com/gpu: 1
