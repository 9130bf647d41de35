apiVersion: v1
kind: Namespace
metadata:
  name: klogwatch
  labels:
    # Baseline forbids host paths and the host's network. The container itself is not privileged.
    pod-security.kubernetes.io/enforce: privileged
