# Meets the Restricted Pod Security Standard. Needs Kubernetes 1.29; before that, move klogwatch to
# `containers` and drop its restartPolicy.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: my-controller
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: my-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: my-controller
    spec:
      securityContext:
        # One user for both, so that the log's mode does not matter.
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: klogwatch
          image: klogwatch
          restartPolicy: Always
          args: [run, --state-dir, /var/lib/klogwatch, "/var/log/app/*.log"]
          env:
            - name: KLOGWATCH_LISTEN
              value: 0.0.0.0:10280
            - name: KLOGWATCH_NODE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            # - name: KLOGWATCH_ALERTMANAGER
            #   value: http://10.0.0.10:9093
          ports:
            - name: klogwatch
              containerPort: 10280
          # No startup or readiness probe: either would let klogwatch hold up the program.
          livenessProbe:
            httpGet: {path: /healthz, port: 10280}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: 500m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: logs, mountPath: /var/log/app, readOnly: true}
            - {name: klogwatch-state, mountPath: /var/lib/klogwatch}
      containers:
        - name: my-controller
          image: registry.example.com/my-controller:1.0.0
          # A sidecar cannot see its neighbour's output, so klog also writes a file, of at most 50 MB.
          args:
            - --logtostderr=false
            - --alsologtostderr
            - --log_file=/var/log/app/my-controller.log
            - --log_file_max_size=50
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: logs, mountPath: /var/log/app}
      volumes:
        - name: logs
          emptyDir: {}
        - name: klogwatch-state
          emptyDir: {}
