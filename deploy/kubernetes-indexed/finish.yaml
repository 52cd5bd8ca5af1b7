# Computes whatever a lost shard left. Apply it once the Job of shards.yaml has ended.
apiVersion: batch/v1
kind: Job
metadata:
  name: fsdask-finish
spec:
  backoffLimit: 10  # for status 1, such as a long outage, and for crashes
  podFailurePolicy:
    rules:
      - action: Ignore  # evicted or pre-empted
        onPodConditions: [{ type: DisruptionTarget, status: "True" }]
      - action: Ignore  # SIGTERM
        onExitCodes: { operator: In, values: [143] }
      - action: FailJob  # a mistake in the input, or failed trials: another pod would change nothing
        onExitCodes: { operator: In, values: [2, 3] }
  template:
    metadata:
      labels: { app: fsdask-shards }
    spec:
      restartPolicy: Never  # the policy above needs this
      terminationGracePeriodSeconds: 60  # time to store finished work
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true }
      containers:
        - name: finish
          image: fsdask:local
          command:
            - fsdask
            - run
            - /study/study.toml
            - --archive=s3://my-bucket/my-study
            - --workers=2
          envFrom:
            - secretRef: { name: fsdask-s3 }
          resources:
            requests: { cpu: "2", memory: 4Gi }  # a core for each worker
          volumeMounts:
            - { name: study, mountPath: /study, readOnly: true }
      volumes:
        - name: study
          configMap: { name: fsdask-study }
