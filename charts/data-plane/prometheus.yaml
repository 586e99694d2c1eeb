# What the chart's Prometheus scrapes. A project's namespace starts with `dp-`.
global: { scrape_interval: {{ .Values.prometheus.interval }} }
scrape_configs:
  - job_name: traefik
    kubernetes_sd_configs: [{ role: pod, selectors: [{ role: pod, label: app.kubernetes.io/name=traefik }] }]
    relabel_configs: &gateway
      - { action: drop, source_labels: [__meta_kubernetes_namespace], regex: "dp-.*|openchoreo-ci-.*" }
      - { action: keep, source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics }
    metric_relabel_configs:
      - { action: keep, source_labels: [__name__], regex: "traefik_(service_.*|config_reloads_total)" }
  - job_name: envoy
    metrics_path: /stats/prometheus
    kubernetes_sd_configs: [{ role: pod, selectors: [{ role: pod, label: app.kubernetes.io/name=envoy }] }]
    relabel_configs: *gateway
    metric_relabel_configs:
      - { action: keep, source_labels: [__name__], regex: "envoy_(cluster_upstream_rq.*|server_live)" }
  {{- range $job, $path := dict "containers" "/metrics/resource" "volumes" "/metrics" }}
  - job_name: {{ $job }}
    scrape_interval: 15s
    scheme: https
    metrics_path: {{ $path }}
    authorization: { credentials_file: /var/run/secrets/kubernetes.io/serviceaccount/token }
    # Most kubelets sign their own certificates. The token can only list pods and nodes, and read these metrics.
    tls_config: { insecure_skip_verify: true }
    kubernetes_sd_configs: [{ role: node }]
    metric_relabel_configs:
      - action: keep
        source_labels: [__name__]
        regex: "kubelet_volume_stats_.*_bytes|container_(start_time_seconds{{ if $.Values.prometheus.containerUsage }}|cpu_usage_seconds_total|memory_working_set_bytes{{ end }})"
  {{- end }}
  # A project's pods that ask for it, by `prometheus.io/scrape`, `prometheus.io/port` and `prometheus.io/path`.
  - job_name: pods
    sample_limit: 10000
    kubernetes_sd_configs: [{ role: pod, selectors: [{ role: pod, label: component-name, field: status.phase=Running }] }]
    relabel_configs:
      - { action: keep, source_labels: [__meta_kubernetes_pod_annotation_prometheus_io_scrape], regex: "true" }
      - { source_labels: [__meta_kubernetes_pod_annotation_prometheus_io_path], regex: (.+), target_label: __metrics_path__ }
      - { source_labels: [__address__, __meta_kubernetes_pod_annotation_prometheus_io_port], regex: '(.+?)(:\d+)?;(\d+)', replacement: "$1:$3", target_label: __address__ }
      - { source_labels: [__meta_kubernetes_namespace], target_label: namespace }
      - { source_labels: [__meta_kubernetes_pod_name], target_label: pod }
      - { source_labels: [__meta_kubernetes_pod_label_component_name], target_label: component }
    metric_relabel_configs:
      # These would pass for a gateway's, and so for another project's.
      - { action: drop, source_labels: [__name__], regex: "(traefik|envoy)_.*" }
