# Scraping and alerts. It needs the Prometheus Operator's CRDs, and whatever
# labels your Prometheus selects ServiceMonitors and PrometheusRules by.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- alerts.yaml
- scraper.yaml
- service-monitor.yaml
