# What the Job and the CronJob share.
apiVersion: v1
kind: ConfigMap
metadata:
  name: racehunt-soak
data:
  # The command's words. For the module in the image: test -time 1h ./...
  HUNT: -scenario all -time 1h
  # How long the merge waits for a shard that has not ended, before it goes on without.
  MERGE_WAIT_SECONDS: "7200"
  RESULTS: /results
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: racehunt-results
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 50Gi
