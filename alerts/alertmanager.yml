# An example for the alerts in rules.yml. Put your own receivers in place of the two webhooks.
route:
  receiver: chat
  group_by: [alertname, job, instance]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    # Ordinary machines show these. They stay visible in Prometheus and Alertmanager.
    - matchers: [severity="info"]
      receiver: nobody
    - matchers: [severity="critical"]
      receiver: pager
      repeat_interval: 1h

inhibit_rules:
  - source_matchers: [alertname=~"Gpumem.+", severity="critical"]
    target_matchers: [alertname=~"Gpumem.+", alertname!="GpumemExporterDown", severity="warning"]
    equal: [job, instance]
  - source_matchers: [alertname="GpumemExporterDown"]
    target_matchers: [alertname=~"Gpumem.+", alertname!="GpumemExporterDown"]
    equal: [job, instance]

receivers:
  - name: nobody
  - name: chat
    webhook_configs: [{url: "http://127.0.0.1:5001/chat", send_resolved: true}]
  - name: pager
    webhook_configs: [{url: "http://127.0.0.1:5001/pager", send_resolved: true}]
