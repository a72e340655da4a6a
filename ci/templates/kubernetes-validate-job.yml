# Validates an image on one GPU pool. docs/guides/validating.md has the loop that starts one Job for each pool. Fill in:
#   IMAGE       the image to validate
#   COMMAND     its own command as a JSON list, which this Job replaces and so cannot see
#   POOL_LABEL  the node label that names a pool, such as cloud.google.com/gke-nodepool or nvidia.com/gpu.product
#   POOL        its value
apiVersion: batch/v1
kind: Job
metadata:
  generateName: imgcheck-validate-
  labels: {app: imgcheck-validate, pool: "${POOL}"}
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 3600 # a pool with no free GPU fails the Job, and does not hold it for ever
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels: {app: imgcheck-validate, pool: "${POOL}"}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      nodeSelector: {"${POOL_LABEL}": "${POOL}"}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      initContainers:
        - name: copy
          image: localhost/imgcheck:0.1.0-ci # where you pushed the `ci` target
          command: [cp, /usr/local/bin/imgcheck, /.imgcheck/imgcheck]
          volumeMounts:
            - {name: imgcheck, mountPath: /.imgcheck}
      containers:
        - name: validate
          image: "${IMAGE}"
          command: [/.imgcheck/imgcheck, validate, --require-gpu, --start, --entrypoint, '${COMMAND}']
          resources:
            limits: {nvidia.com/gpu: 1}
          volumeMounts:
            - {name: imgcheck, mountPath: /.imgcheck, readOnly: true}
      volumes:
        - {name: imgcheck, emptyDir: {}}
