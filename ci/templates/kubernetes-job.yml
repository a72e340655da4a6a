# Scans a list of images in four shards. It expects:
#   a ConfigMap `imgcheck-targets` with the key targets.txt,
#   a Secret `registry-login` of type kubernetes.io/dockerconfigjson,
#   a ReadWriteMany claim `imgcheck-results`.
# Afterwards, `imgcheck report --strict /results/*.json` merges the reports and gives the verdict.
apiVersion: batch/v1
kind: Job
metadata:
  name: imgcheck
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: scan
          image: localhost/imgcheck:0.1.0-ci # where you pushed the `ci` target
          command: [sh, -c]
          args:
            # Shards count from 1 and indexes from 0. A shard has done its job once it has written its report.
            - >-
              report=/results/$JOB_COMPLETION_INDEX.json; rm -f "$report";
              imgcheck scan --targets /targets/targets.txt --shard "$(expr "$JOB_COMPLETION_INDEX" + 1)/4"
              --cache-dir /results/cache --report "json=$report"; test -f "$report"
          env:
            - {name: REGISTRY_AUTH_FILE, value: /login/.dockerconfigjson}
          resources:
            requests: {cpu: "2", memory: 512Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: targets, mountPath: /targets}
            - {name: login, mountPath: /login}
            - {name: results, mountPath: /results}
      volumes:
        - {name: targets, configMap: {name: imgcheck-targets}}
        - {name: login, secret: {secretName: registry-login}}
        - {name: results, persistentVolumeClaim: {claimName: imgcheck-results}}
