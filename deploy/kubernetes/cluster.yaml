# A scheduler and workers that only pods labelled app: fsdask can reach. See docs/how-to/deployment.md.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fsdask
spec:
  podSelector:
    matchLabels: { app: fsdask }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app: fsdask }
---
apiVersion: v1
kind: Service
metadata:
  name: fsdask-scheduler
spec:
  type: ClusterIP  # keep it so: whoever reaches the scheduler can run code on it
  selector: { app: fsdask, role: scheduler }
  ports:
    - port: 8786
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fsdask-scheduler
spec:
  replicas: 1
  strategy: { type: Recreate }  # two schedulers behind one name would split the workers
  selector:
    matchLabels: { app: fsdask, role: scheduler }
  template:
    metadata:
      labels: { app: fsdask, role: scheduler }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true }
      containers:
        - name: scheduler
          image: fsdask:local
          command:
            - dask
            - scheduler
            - --host=$(POD_IP)
            - --port=8786
            - --dashboard-address=127.0.0.1:8787
          env:
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
          resources:
            requests: { cpu: "1", memory: 2Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fsdask-worker
spec:
  replicas: 4
  selector:
    matchLabels: { app: fsdask, role: worker }
  template:
    metadata:
      labels: { app: fsdask, role: worker }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true }
      containers:
        - name: worker
          image: fsdask:local
          command:
            - dask
            - worker
            - tcp://fsdask-scheduler:8786
            - --host=$(POD_IP)
            - --nthreads=1
            - --memory-limit=2GiB
            - --no-dashboard
            - --dashboard-address=127.0.0.1:0
          env:
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
          resources:
            requests: { cpu: "1", memory: 3Gi }
            limits: { memory: 3Gi }  # above the worker's own, which should be the one to act
