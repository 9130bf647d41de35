# An example to copy from: klogwatch beside a program that writes klog to a file.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml

images:
  - name: klogwatch
    newName: registry.example.com/klogwatch
    newTag: 0.1.0
