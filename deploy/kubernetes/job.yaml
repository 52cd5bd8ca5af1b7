# Runs a study on the cluster of cluster.yaml. Each new pod continues from the archive.
apiVersion: batch/v1
kind: Job
metadata:
  name: fsdask-run
spec:
  backoffLimit: 10  # for status 1, such as a lost scheduler, and for crashes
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
      labels: { app: fsdask, role: client }
    spec:
      restartPolicy: Never  # the policy above needs this
      terminationGracePeriodSeconds: 60  # time to store finished work
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true }
      containers:
        - name: client
          image: fsdask:local
          command:
            - fsdask
            - run
            - /study/study.toml
            - --archive=s3://my-bucket/my-study
            - --scheduler=tcp://fsdask-scheduler:8786
          envFrom:
            - secretRef: { name: fsdask-s3 }
          resources:
            requests: { cpu: "1", memory: 2Gi }
          volumeMounts:
            - { name: study, mountPath: /study, readOnly: true }
      volumes:
        - name: study
          configMap: { name: fsdask-study }
