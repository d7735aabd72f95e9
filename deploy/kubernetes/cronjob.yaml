# The Job of job.yaml, every night: kubectl apply -f settings.yaml -f cronjob.yaml
apiVersion: batch/v1
kind: CronJob
metadata:
  name: racehunt-soak
spec:
  schedule: "17 2 * * *"
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 7
  jobTemplate:
    spec:
      completionMode: Indexed
      parallelism: 4 # the shards; for more, raise this, completions and SHARDS
      completions: 5 # one more, for the merge
      backoffLimitPerIndex: 3
      activeDeadlineSeconds: 14400 # so that a stuck Job ends; above the hunt's time plus MERGE_WAIT_SECONDS
      ttlSecondsAfterFinished: 604800
      podFailurePolicy:
        rules:
          - action: Ignore # an evicted pod is replaced, and resumes
            onPodConditions: [{ type: DisruptionTarget }]
          - action: FailIndex # a finding or an error fails the Job, once the others have ended
            onExitCodes: { operator: In, values: [1, 2] }
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            fsGroup: 65532 # not every driver applies it: see permissions.yaml
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: soak
              image: racehunt-soak:1 # built from deploy/Dockerfile, and pushed to your registry
              command: [racehunt-soak]
              envFrom:
                - configMapRef: { name: racehunt-soak }
              env:
                - { name: SHARDS, value: "4" }
                - name: JOB_NAME
                  valueFrom:
                    fieldRef: { fieldPath: "metadata.labels['batch.kubernetes.io/job-name']" }
                - name: JOB_UID
                  valueFrom:
                    fieldRef: { fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']" }
              resources:
                limits: { cpu: "4", memory: 4Gi } # racehunt starts a worker for each of these cores
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: results, mountPath: /results }
          volumes:
            - name: results
              persistentVolumeClaim: { claimName: racehunt-results }
