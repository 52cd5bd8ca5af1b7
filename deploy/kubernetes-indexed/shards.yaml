# A study as 16 shards that write to one archive, with no shared scheduler.
# See docs/how-to/deployment.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: fsdask-shards
spec:
  completionMode: Indexed
  completions: 16  # the same number as in --shard below
  parallelism: 16
  backoffLimitPerIndex: 3  # a shard that keeps failing does not stop the others
  podFailurePolicy:
    rules:
      - action: Ignore  # evicted or pre-empted
        onPodConditions: [{ type: DisruptionTarget, status: "True" }]
      - action: Ignore  # SIGTERM
        onExitCodes: { operator: In, values: [143] }
      - action: FailJob  # a mistake in the input, which every shard has
        onExitCodes: { operator: In, values: [2] }
      - action: FailIndex  # failed trials: another pod would change nothing
        onExitCodes: { operator: In, values: [3] }
  template:
    metadata:
      labels: { app: fsdask-shards }
    spec:
      restartPolicy: Never  # the policy above needs this
      terminationGracePeriodSeconds: 60  # time to store finished work
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true }
      containers:
        - name: shard
          image: fsdask:local
          command:
            - fsdask
            - run
            - /study/study.toml
            - --archive=s3://my-bucket/my-study
            - --workers=2
            - --shard=$(SHARD)/16
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          envFrom:
            - secretRef: { name: fsdask-s3 }
          resources:
            requests: { cpu: "2", memory: 4Gi }  # a core for each worker
          volumeMounts:
            - { name: study, mountPath: /study, readOnly: true }
      volumes:
        - name: study
          configMap: { name: fsdask-study }
