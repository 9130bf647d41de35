# For the Prometheus Operator. Add the labels that your Prometheus selects these objects by.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - podmonitor.yaml
  - prometheusrule.yaml
