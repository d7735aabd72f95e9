# Run this once if the pods cannot write their results: kubectl create -f permissions.yaml
#
# Kubernetes applies fsGroup to a ReadWriteMany volume only if its CSI driver has
# fsGroupPolicy: File. This Job gives the volume to the image's user instead. It
# runs as root, so the namespace must allow the "baseline" policy while it does.
apiVersion: batch/v1
kind: Job
metadata:
  name: racehunt-permissions
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 600
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: chown
          image: racehunt-soak:1
          command: [chown, "65532:65532", /results]
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL], add: [CHOWN] }
          volumeMounts:
            - { name: results, mountPath: /results }
      volumes:
        - name: results
          persistentVolumeClaim: { claimName: racehunt-results }
