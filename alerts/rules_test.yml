# promtool test rules alerts/rules_test.yml
# In each test the alert fires for the instances under exp_alerts. Every other instance is a near miss, named for
# why it must stay quiet. Sizes are round decimal numbers; the summaries give them in binary units.
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: GpumemGttHeadroomLow
    interval: 1m
    input_series:
      - {series: 'gpumem_device_used_bytes{instance="apu",device="d",region="gtt"}', values: 91e9+0x60}
      - {series: 'gpumem_device_headroom_bytes{instance="apu",device="d",region="gtt"}', values: 9e9+0x60}
      - {series: 'gpumem_device_limit_headroom_bytes{instance="apu",device="d",limit="gtt_size"}', values: 9e9+0x60}
      - {series: 'gpumem_device_limit_headroom_bytes{instance="apu",device="d",limit="ttm_limit"}', values: 9e9+0x60}
      - {series: 'gpumem_device_limit_headroom_bytes{instance="apu",device="d",limit="host_ram"}', values: 20e9+0x60}
      - {series: 'gpumem_device_attributed_bytes{instance="intel",device="d",region="gtt"}', values: 20e9+0x60}
      - {series: 'gpumem_unknown{instance="intel",metric="gpumem_device_used_bytes",reason="unsupported",device="d",region="gtt"}', values: 1+0x60}
      - {series: 'gpumem_device_headroom_bytes{instance="intel",device="d",region="gtt"}', values: 2e9+0x60}
      - {series: 'gpumem_device_limit_headroom_bytes{instance="intel",device="d",limit="host_ram"}', values: 2e9+0x60}
      - {series: 'gpumem_device_used_bytes{instance="room",device="d",region="gtt"}', values: 89e9+0x60}
      - {series: 'gpumem_device_headroom_bytes{instance="room",device="d",region="gtt"}', values: 11e9+0x60}
      - {series: 'gpumem_device_used_bytes{instance="full-carveout",device="d",region="carveout"}', values: 2e9+0x60}
      - {series: 'gpumem_device_headroom_bytes{instance="full-carveout",device="d",region="carveout"}', values: 0+0x60}
      - {series: 'gpumem_device_used_bytes{instance="unknown",device="d",region="gtt"}', values: 99e9+0x60}
      - {series: 'gpumem_unknown{instance="unknown",metric="gpumem_device_headroom_bytes",reason="containerized",device="d",region="gtt"}', values: 1+0x60}
    alert_rule_test:
      - {eval_time: 9m, alertname: GpumemGttHeadroomLow}
      - eval_time: 10m
        alertname: GpumemGttHeadroomLow
        exp_alerts:
          - exp_labels: {severity: warning, instance: apu, device: d, region: gtt}
            exp_annotations:
              summary: GPU d on apu has 8.382GiB of GTT left under gtt_size.
              runbook: docs/alerts.md#gpumemgttheadroomlow
          - exp_labels: {severity: warning, instance: intel, device: d, region: gtt}
            exp_annotations:
              summary: GPU d on intel has 1.863GiB of GTT left under host_ram.
              runbook: docs/alerts.md#gpumemgttheadroomlow

  - name: GpumemGttHeadroomCritical
    interval: 1m
    input_series:
      - {series: 'gpumem_host_memory_size_bytes{instance="apu"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="apu",part="gpu"}', values: 96e9+0x60}
      - {series: 'gpumem_host_memory_available_bytes{instance="apu"}', values: 3e9+0x60}
      - {series: 'gpumem_workload_used_bytes{instance="apu",workload="big",device="d",region="gtt"}', values: 90e9+0x60}
      - {series: 'gpumem_workload_used_bytes{instance="apu",workload="small",device="d",region="gtt"}', values: 6e9+0x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="intel"}', values: 16e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="intel",part="gpu"}', values: 4e9+0x60}
      - {series: 'gpumem_host_memory_available_bytes{instance="intel"}', values: 1e9+0x60}
      - {series: 'gpumem_unknown{instance="intel",metric="gpumem_device_used_bytes",reason="unsupported",device="d",region="gtt"}', values: 1+0x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="full-gtt-healthy-host"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="full-gtt-healthy-host",part="gpu"}', values: 120e9+0x60}
      - {series: 'gpumem_host_memory_available_bytes{instance="full-gtt-healthy-host"}', values: 4e9+0x60}
      - {series: 'gpumem_device_used_bytes{instance="full-gtt-healthy-host",device="d",region="gtt"}', values: 120e9+0x60}
      - {series: 'gpumem_device_headroom_bytes{instance="full-gtt-healthy-host",device="d",region="gtt"}', values: 0+0x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="small-host"}', values: 16e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="small-host",part="gpu"}', values: 8e9+0x60}
      - {series: 'gpumem_host_memory_available_bytes{instance="small-host"}', values: 1.4e9+0x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="not-the-gpu"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="not-the-gpu",part="gpu"}', values: 31e9+0x60}
      - {series: 'gpumem_host_memory_available_bytes{instance="not-the-gpu"}', values: 1e9+0x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="pool-to-reclaim"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="pool-to-reclaim",part="gpu"}', values: 96e9+0x60}
      - {series: 'gpumem_host_memory_available_bytes{instance="pool-to-reclaim"}', values: 1e9+0x60}
      - {series: 'gpumem_ttm_pool_bytes{instance="pool-to-reclaim"}', values: 9e9+0x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="unknown-share"}', values: 128e9+0x60}
      - {series: 'gpumem_host_memory_available_bytes{instance="unknown-share"}', values: 1e9+0x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="unknown-available"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="unknown-available",part="gpu"}', values: 96e9+0x60}
      - {series: 'gpumem_ttm_pool_bytes{instance="unknown-available"}', values: 0+0x60}
    alert_rule_test:
      - {eval_time: 1m, alertname: GpumemGttHeadroomCritical}
      - eval_time: 2m
        alertname: GpumemGttHeadroomCritical
        exp_alerts:
          - exp_labels: {severity: critical, instance: apu}
            exp_annotations:
              summary: apu has 2.794GiB of host_ram left while the GPU holds 75% of its RAM. The largest holder is big, with 83.82GiB.
              runbook: docs/alerts.md#gpumemgttheadroomcritical
          - exp_labels: {severity: critical, instance: intel}
            exp_annotations:
              summary: intel has 953.7MiB of host_ram left while the GPU holds 25% of its RAM.
              runbook: docs/alerts.md#gpumemgttheadroomcritical

  - name: GpumemHostStalling
    interval: 1m
    input_series:
      - {series: 'gpumem_host_memory_size_bytes{instance="apu"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="apu",part="gpu"}', values: 64e9+0x60}
      - {series: 'gpumem_host_memory_stalled_seconds_total{instance="apu"}', values: 0+12x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="slight"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="slight",part="gpu"}', values: 64e9+0x60}
      - {series: 'gpumem_host_memory_stalled_seconds_total{instance="slight"}', values: 0+5x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="one-load"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="one-load",part="gpu"}', values: 64e9+0x60}
      - {series: 'gpumem_host_memory_stalled_seconds_total{instance="one-load"}', values: 0+0x5 50+0x50}
      - {series: 'gpumem_host_memory_size_bytes{instance="not-the-gpu"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="not-the-gpu",part="gpu"}', values: 31e9+0x60}
      - {series: 'gpumem_host_memory_stalled_seconds_total{instance="not-the-gpu"}', values: 0+12x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="unknown-share"}', values: 128e9+0x60}
      - {series: 'gpumem_host_memory_stalled_seconds_total{instance="unknown-share"}', values: 0+12x60}
    alert_rule_test:
      - eval_time: 11m
        alertname: GpumemHostStalling
        exp_alerts:
          - exp_labels: {severity: critical, instance: apu}
            exp_annotations:
              summary: All work on apu waits for memory 20% of the time while the GPU holds 50% of its RAM.
              runbook: docs/alerts.md#gpumemhoststalling

  - name: GpumemGttFilling
    interval: 1m
    input_series:
      - {series: 'gpumem_device_used_bytes{instance="apu",device="d",region="gtt"}', values: 0+1e9x60}
      - {series: 'gpumem_device_headroom_bytes{instance="apu",device="d",region="gtt"}', values: 60e9-1e9x60}
      - {series: 'gpumem_device_limit_headroom_bytes{instance="apu",device="d",limit="gtt_size"}', values: 90e9-1e9x60}
      - {series: 'gpumem_device_limit_headroom_bytes{instance="apu",device="d",limit="ttm_limit"}', values: 60e9-1e9x60}
      - {series: 'gpumem_device_used_bytes{instance="slow",device="d",region="gtt"}', values: 0+1e9x60}
      - {series: 'gpumem_device_headroom_bytes{instance="slow",device="d",region="gtt"}', values: 86e9-1e9x60}
      - {series: 'gpumem_device_used_bytes{instance="one-load",device="d",region="gtt"}', values: 0+0x14 90e9+0x45}
      - {series: 'gpumem_device_headroom_bytes{instance="one-load",device="d",region="gtt"}', values: 91e9+0x14 1e9+0x45}
      - {series: 'gpumem_device_used_bytes{instance="two-loads",device="d",region="gtt"}', values: 0+0x9 45e9+0x4 90e9+0x45}
      - {series: 'gpumem_device_headroom_bytes{instance="two-loads",device="d",region="gtt"}', values: 91e9+0x9 46e9+0x4 1e9+0x45}
      - {series: 'gpumem_device_used_bytes{instance="unknown",device="d",region="gtt"}', values: 0+1e9x60}
    alert_rule_test:
      - {eval_time: 19m, alertname: GpumemGttFilling}
      - eval_time: 25m
        alertname: GpumemGttFilling
        exp_alerts:
          - exp_labels: {severity: warning, instance: apu, device: d, region: gtt}
            exp_annotations:
              summary: GTT of GPU d on apu keeps growing, and will use up the 32.6GiB left under ttm_limit within the hour.
              runbook: docs/alerts.md#gpumemgttfilling

  - name: GpumemWorkloadCreeping
    interval: 5m
    input_series:
      - {series: 'gpumem_workload_used_bytes{instance="apu",workload="w",device="d",region="gtt"}', values: 1e9+1e6x1000}
      - {series: 'gpumem_workload_used_bytes{instance="slow",workload="w",device="d",region="gtt"}', values: 1e9+4e5x1000}
      - {series: 'gpumem_workload_used_bytes{instance="one-load",workload="w",device="d",region="gtt"}', values: 1e9+0x800 9e9+0x200}
    alert_rule_test:
      - eval_time: 80h
        alertname: GpumemWorkloadCreeping
        exp_alerts:
          - exp_labels: {severity: warning, instance: apu, workload: w, device: d, region: gtt}
            exp_annotations:
              summary: GTT of w on apu has grown three days running, by 274.7MiB on the last.
              runbook: docs/alerts.md#gpumemworkloadcreeping

  - name: GpumemHostSwapping
    interval: 1m
    input_series:
      - {series: 'gpumem_host_memory_size_bytes{instance="apu"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="apu",part="gpu"}', values: 64e9+0x60}
      - {series: 'gpumem_host_swap_used_bytes{instance="apu"}', values: 0+1e8x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="old-swap"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="old-swap",part="gpu"}', values: 64e9+0x60}
      - {series: 'gpumem_host_swap_used_bytes{instance="old-swap"}', values: 8e9+3e7x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="not-the-gpu"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="not-the-gpu",part="gpu"}', values: 31e9+0x60}
      - {series: 'gpumem_host_swap_used_bytes{instance="not-the-gpu"}', values: 0+1e8x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="unknown-share"}', values: 128e9+0x60}
      - {series: 'gpumem_host_swap_used_bytes{instance="unknown-share"}', values: 0+1e8x60}
    alert_rule_test:
      - eval_time: 12m
        alertname: GpumemHostSwapping
        exp_alerts:
          - exp_labels: {severity: warning, instance: apu}
            exp_annotations:
              summary: apu has swapped out 1.118GiB in 15 minutes while the GPU holds 50% of its RAM.
              runbook: docs/alerts.md#gpumemhostswapping

  - name: GpumemHostOomKill
    interval: 1m
    input_series:
      - {series: 'gpumem_host_memory_size_bytes{instance="holder-killed"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="holder-killed",part="gpu"}', values: 64e9+0x14 0+0x45}
      - {series: 'gpumem_host_oom_kills_total{instance="holder-killed"}', values: 3+0x14 4+0x45}
      - {series: 'gpumem_host_memory_size_bytes{instance="old-kills"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="old-kills",part="gpu"}', values: 64e9+0x60}
      - {series: 'gpumem_host_oom_kills_total{instance="old-kills"}', values: 3+0x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="rebooted"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="rebooted",part="gpu"}', values: 64e9+0x60}
      - {series: 'gpumem_host_oom_kills_total{instance="rebooted"}', values: 3+0x14 0+0x45}
      - {series: 'gpumem_host_memory_size_bytes{instance="not-the-gpu"}', values: 128e9+0x60}
      - {series: 'gpumem_host_ledger_bytes{instance="not-the-gpu",part="gpu"}', values: 31e9+0x60}
      - {series: 'gpumem_host_oom_kills_total{instance="not-the-gpu"}', values: 3+0x14 4+0x45}
    alert_rule_test:
      - eval_time: 16m
        alertname: GpumemHostOomKill
        exp_alerts:
          - exp_labels: {severity: warning, instance: holder-killed}
            exp_annotations:
              summary: holder-killed had 1 OOM kill(s) in 10 minutes while the GPU held 50% of its RAM.
              runbook: docs/alerts.md#gpumemhostoomkill
      - {eval_time: 30m, alertname: GpumemHostOomKill}

  - name: GpumemMemoryWithoutHolder
    interval: 1m
    input_series:
      - {series: 'gpumem_device_used_bytes{instance="card",device="d",region="vram"}', values: 48e9+0x60}
      - {series: 'gpumem_device_unattributed_bytes{instance="card",device="d",region="vram"}', values: 48e9+0x60}
      - {series: 'gpumem_device_used_bytes{instance="kernel-buffers",device="d",region="vram"}', values: 1e9+0x60}
      - {series: 'gpumem_device_unattributed_bytes{instance="kernel-buffers",device="d",region="vram"}', values: 1e9+0x60}
      - {series: 'gpumem_device_used_bytes{instance="small-part",device="d",region="vram"}', values: 100e9+0x60}
      - {series: 'gpumem_device_unattributed_bytes{instance="small-part",device="d",region="vram"}', values: 4e9+0x60}
      - {series: 'gpumem_device_used_bytes{instance="blind",device="d",region="vram"}', values: 48e9+0x60}
      - {series: 'gpumem_unknown{instance="blind",metric="gpumem_device_unattributed_bytes",reason="incomplete",device="d",region="vram"}', values: 1+0x60}
    alert_rule_test:
      - {eval_time: 29m, alertname: GpumemMemoryWithoutHolder}
      - eval_time: 30m
        alertname: GpumemMemoryWithoutHolder
        exp_alerts:
          - exp_labels: {severity: warning, instance: card, device: d, region: vram}
            exp_annotations:
              summary: No process holds 44.7GiB of the vram in use on GPU d of card.
              runbook: docs/alerts.md#gpumemmemorywithoutholder

  - name: GpumemTtmPoolLarge
    interval: 1m
    input_series:
      - {series: 'gpumem_host_memory_size_bytes{instance="intel"}', values: 32e9+0x60}
      - {series: 'gpumem_ttm_pool_bytes{instance="intel"}', values: 17e9+0x60}
      - {series: 'gpumem_host_memory_size_bytes{instance="small"}', values: 32e9+0x60}
      - {series: 'gpumem_ttm_pool_bytes{instance="small"}', values: 4e9+0x60}
    alert_rule_test:
      - eval_time: 30m
        alertname: GpumemTtmPoolLarge
        exp_alerts:
          - exp_labels: {severity: warning, instance: intel}
            exp_annotations:
              summary: The TTM pool on intel keeps 15.83GiB of freed GPU pages out of MemAvailable.
              runbook: docs/alerts.md#gpumemttmpoollarge

  - name: GpumemWorkloadOverLimit
    interval: 1m
    input_series:
      - {series: 'gpumem_workload_footprint_bytes{instance="apu",workload="w"}', values: 3e9+0x60}
      - {series: 'gpumem_workload_cgroup_limit_bytes{instance="apu",workload="w"}', values: 2e9+0x60}
      - {series: 'gpumem_workload_footprint_bytes{instance="cache-at-the-limit",workload="w"}', values: 2.01e9+0x60}
      - {series: 'gpumem_workload_cgroup_limit_bytes{instance="cache-at-the-limit",workload="w"}', values: 2e9+0x60}
      - {series: 'gpumem_workload_footprint_bytes{instance="no-limit",workload="w"}', values: 90e9+0x60}
    alert_rule_test:
      - eval_time: 10m
        alertname: GpumemWorkloadOverLimit
        exp_alerts:
          - exp_labels: {severity: warning, instance: apu, workload: w}
            exp_annotations:
              summary: w on apu costs 2.794GiB of RAM against a cgroup limit of 1.863GiB.
              runbook: docs/alerts.md#gpumemworkloadoverlimit

  - name: GpumemTenantOverQuota
    interval: 1m
    input_series:
      - {series: 'gpumem_tenant_used_bytes{instance="apu",tenant="t"}', values: 9e9+0x60}
      - {series: 'gpumem_tenant_quota_bytes{instance="apu",tenant="t"}', values: 8e9+0x60}
      - {series: 'gpumem_tenant_used_bytes{instance="exactly",tenant="t"}', values: 8e9+0x60}
      - {series: 'gpumem_tenant_quota_bytes{instance="exactly",tenant="t"}', values: 8e9+0x60}
      - {series: 'gpumem_tenant_quota_bytes{instance="unknown",tenant="t"}', values: 8e9+0x60}
    alert_rule_test:
      - eval_time: 10m
        alertname: GpumemTenantOverQuota
        exp_alerts:
          - exp_labels: {severity: warning, instance: apu, tenant: t}
            exp_annotations:
              summary: Tenant t on apu holds 8.382GiB of GPU memory against a quota of 7.451GiB.
              runbook: docs/alerts.md#gpumemtenantoverquota

  - name: GpumemModelReloading
    interval: 1m
    input_series:
      - {series: 'gpumem_model_info{instance="apu",server="s",model="m"}', values: 1 stale 1 stale 1 stale 1 stale 1 stale}
      - {series: 'gpumem_server_models{instance="apu",server="s"}', values: 1+0x60}
      - {series: 'gpumem_model_info{instance="four-times",server="s",model="m"}', values: 1 stale 1 stale 1 stale 1 stale}
      - {series: 'gpumem_server_models{instance="four-times",server="s"}', values: 1+0x60}
      - {series: 'gpumem_model_info{instance="server-times-out",server="s",model="m"}', values: 1 stale 1 stale 1 stale 1 stale 1 stale 1 stale 1 stale 1 stale}
      - {series: 'gpumem_server_models{instance="server-times-out",server="s"}', values: 1 stale 1 stale 1 stale 1 stale 1 stale 1 stale 1 stale 1 stale}
    alert_rule_test:
      - eval_time: 20m
        alertname: GpumemModelReloading
        exp_alerts:
          - exp_labels: {severity: warning, instance: apu, server: s, model: m}
            exp_annotations:
              summary: s on apu has loaded and unloaded m 5 times in an hour.
              runbook: docs/alerts.md#gpumemmodelreloading

  - name: GpumemModelOnCpu
    interval: 1m
    input_series:
      - {series: 'gpumem_device_info{instance="claimed",device="d"}', values: 1+0x60}
      - {series: 'gpumem_model_claimed_gpu_bytes{instance="claimed",server="s",model="m"}', values: 0+0x60}
      - {series: 'gpumem_device_info{instance="measured",device="d"}', values: 1+0x60}
      - {series: 'gpumem_model_host_bytes{instance="measured",server="s",model="m"}', values: 9e9+0x60}
      - {series: 'gpumem_device_info{instance="partly",device="d"}', values: 1+0x60}
      - {series: 'gpumem_model_claimed_gpu_bytes{instance="partly",server="s",model="m"}', values: 1e9+0x60}
      - {series: 'gpumem_device_info{instance="measured-on-gpu",device="d"}', values: 1+0x60}
      - {series: 'gpumem_model_host_bytes{instance="measured-on-gpu",server="s",model="m"}', values: 9e9+0x60}
      - {series: 'gpumem_model_used_bytes{instance="measured-on-gpu",server="s",model="m",device="d",region="gtt"}', values: 8e9+0x60}
      - {series: 'gpumem_device_info{instance="unknown",device="d"}', values: 1+0x60}
      - {series: 'gpumem_model_host_bytes{instance="unknown",server="s",model="m"}', values: 9e9+0x60}
      - {series: 'gpumem_unknown{instance="unknown",metric="gpumem_model_used_bytes",reason="unsupported",server="s",model="m",device="d",region="vram"}', values: 1+0x60}
      - {series: 'gpumem_model_claimed_gpu_bytes{instance="no-gpu",server="s",model="m"}', values: 0+0x60}
    alert_rule_test:
      - eval_time: 10m
        alertname: GpumemModelOnCpu
        exp_alerts:
          - exp_labels: {severity: info, instance: claimed, server: s, model: m}
            exp_annotations:
              summary: m of s on claimed has 0 B on a GPU, although the machine has one.
              runbook: docs/alerts.md#gpumemmodeloncpu
          - exp_labels: {severity: info, instance: measured, server: s, model: m}
            exp_annotations:
              summary: m of s on measured has 0 B on a GPU, although the machine has one.
              runbook: docs/alerts.md#gpumemmodeloncpu

  - name: GpumemClaimDiffers
    interval: 1m
    input_series:
      - {series: 'gpumem_model_claimed_gpu_bytes{instance="apu",server="s",model="m"}', values: 44e9+0x60}
      - {series: 'gpumem_model_used_bytes{instance="apu",server="s",model="m",device="d",region="gtt"}', values: 8e6+0x60}
      - {series: 'gpumem_model_claimed_gpu_bytes{instance="in-two-regions",server="s",model="m"}', values: 44e9+0x60}
      - {series: 'gpumem_model_used_bytes{instance="in-two-regions",server="s",model="m",device="d",region="gtt"}', values: 20e9+0x60}
      - {series: 'gpumem_model_used_bytes{instance="in-two-regions",server="s",model="m",device="d",region="carveout"}', values: 14e9+0x60}
      - {series: 'gpumem_model_claimed_gpu_bytes{instance="small-model",server="s",model="m"}', values: 1e9+0x60}
      - {series: 'gpumem_model_used_bytes{instance="small-model",server="s",model="m",device="d",region="gtt"}', values: 1e8+0x60}
      - {series: 'gpumem_model_claimed_gpu_bytes{instance="partly-unknown",server="s",model="m"}', values: 44e9+0x60}
      - {series: 'gpumem_model_used_bytes{instance="partly-unknown",server="s",model="m",device="d",region="gtt"}', values: 8e6+0x60}
      - {series: 'gpumem_unknown{instance="partly-unknown",metric="gpumem_model_used_bytes",reason="denied",server="s",model="m",device="d",region="vram"}', values: 1+0x60}
      - {series: 'gpumem_model_claimed_gpu_bytes{instance="not-measured",server="s",model="m"}', values: 44e9+0x60}
    alert_rule_test:
      - eval_time: 15m
        alertname: GpumemClaimDiffers
        exp_alerts:
          - exp_labels: {severity: info, instance: apu, server: s, model: m}
            exp_annotations:
              summary: s on apu claims 40.98GiB on a GPU for m, and the kernel sees 7.629MiB.
              runbook: docs/alerts.md#gpumemclaimdiffers

  - name: GpumemQueuesOversubscribed
    interval: 1m
    input_series:
      - {series: 'gpumem_device_queues{instance="card",device="d"}', values: 9+0x60}
      - {series: 'gpumem_device_queue_slots{instance="card",device="d"}', values: 8+0x60}
      - {series: 'gpumem_device_compute_processes{instance="card",device="d"}', values: 3+0x60}
      - {series: 'gpumem_device_queues{instance="exactly",device="d"}', values: 8+0x60}
      - {series: 'gpumem_device_queue_slots{instance="exactly",device="d"}', values: 8+0x60}
      - {series: 'gpumem_device_compute_processes{instance="exactly",device="d"}', values: 3+0x60}
      - {series: 'gpumem_device_queues{instance="alone",device="d"}', values: 9+0x60}
      - {series: 'gpumem_device_queue_slots{instance="alone",device="d"}', values: 8+0x60}
      - {series: 'gpumem_device_compute_processes{instance="alone",device="d"}', values: 1+0x60}
    alert_rule_test:
      - eval_time: 10m
        alertname: GpumemQueuesOversubscribed
        exp_alerts:
          - exp_labels: {severity: info, instance: card, device: d}
            exp_annotations:
              summary: GPU d on card has 9 compute queues on 8 slots.
              runbook: docs/alerts.md#gpumemqueuesoversubscribed

  - name: GpumemServerDown
    interval: 1m
    input_series:
      - {series: 'gpumem_server_up{instance="apu",server="s"}', values: 0+0x60}
      - {series: 'gpumem_server_info{instance="apu",server="s",origin="service"}', values: 1+0x60}
      - {series: 'gpumem_server_up{instance="restarted",server="s"}', values: 0+0x3 1+0x9}
      - {series: 'gpumem_server_up{instance="stopped-in-a-shell",server="s"}', values: 0+0x60}
      - {series: 'gpumem_server_info{instance="stopped-in-a-shell",server="s",origin="shell"}', values: 1+0x60}
    alert_rule_test:
      - eval_time: 5m
        alertname: GpumemServerDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: apu, server: s}
            exp_annotations:
              summary: Server s on apu has not answered for 5 minutes.
              runbook: docs/alerts.md#gpumemserverdown

  - name: GpumemExporterDown
    interval: 1m
    input_series:
      - {series: 'up{instance="apu",job="any"}', values: 1 0+0x200}
      - {series: 'gpumem_build_info{instance="apu",job="any"}', values: 1 stale}
      - {series: 'up{instance="never-up",job="gpumem"}', values: 0+0x200}
      - {series: 'up{instance="another-exporter",job="any"}', values: 1 0+0x200}
      - {series: 'up{instance="restarted",job="any"}', values: 1 0 0 1+0x200}
      - {series: 'gpumem_build_info{instance="restarted",job="any"}', values: 1 stale _ 1+0x200}
    alert_rule_test:
      - {eval_time: 4m, alertname: GpumemExporterDown}
      - eval_time: 3h
        alertname: GpumemExporterDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: apu, job: any}
            exp_annotations:
              summary: The exporter on apu has not answered for 5 minutes.
              runbook: docs/alerts.md#gpumemexporterdown
          - exp_labels: {severity: warning, instance: never-up, job: gpumem}
            exp_annotations:
              summary: The exporter on never-up has not answered for 5 minutes.
              runbook: docs/alerts.md#gpumemexporterdown

  - name: GpumemGpuGone
    interval: 1m
    input_series:
      - {series: 'gpumem_build_info{instance="apu"}', values: 1+0x60}
      - {series: 'gpumem_device_info{instance="apu",device="d",card="card0"}', values: 1 1 stale}
      - {series: 'gpumem_unknown{instance="apu",metric="gpumem_device_used_bytes",reason="no_device"}', values: _ _ 1+0x60}
      - {series: 'gpumem_build_info{instance="renumbered"}', values: 1+0x60}
      - {series: 'gpumem_device_info{instance="renumbered",device="d",card="card0"}', values: 1 1 stale}
      - {series: 'gpumem_device_info{instance="renumbered",device="d",card="card1"}', values: _ _ 1+0x60}
      - {series: 'gpumem_build_info{instance="cannot-list"}', values: 1+0x60}
      - {series: 'gpumem_device_info{instance="cannot-list",device="d",card="card0"}', values: 1 1 stale}
      - {series: 'gpumem_unknown{instance="cannot-list",metric="gpumem_device_used_bytes",reason="timeout"}', values: _ _ 1+0x60}
      - {series: 'gpumem_build_info{instance="exporter-down"}', values: 1 1 stale}
      - {series: 'gpumem_device_info{instance="exporter-down",device="d",card="card0"}', values: 1 1 stale}
      - {series: 'gpumem_build_info{instance="never-had-one"}', values: 1+0x60}
      - {series: 'gpumem_unknown{instance="never-had-one",metric="gpumem_device_used_bytes",reason="no_device"}', values: 1+0x60}
    alert_rule_test:
      - eval_time: 8m
        alertname: GpumemGpuGone
        exp_alerts:
          - exp_labels: {severity: warning, instance: apu, device: d}
            exp_annotations:
              summary: GPU d has been gone from apu for 5 minutes.
              runbook: docs/alerts.md#gpumemgpugone

  - name: GpumemCounterUnknown
    interval: 1m
    input_series:
      - {series: 'gpumem_unknown{instance="apu",metric="gpumem_device_used_bytes",reason="malformed",device="d",region="gtt"}', values: 1+0x60}
      - {series: 'gpumem_unknown{instance="apu",metric="gpumem_device_headroom_bytes",reason="malformed",device="d",region="gtt"}', values: 1+0x60}
      - {series: 'gpumem_unknown{instance="lxc",metric="gpumem_host_memory_available_bytes",reason="containerized"}', values: 1+0x60}
      - {series: 'gpumem_unknown{instance="unsupported",metric="gpumem_device_used_bytes",reason="unsupported"}', values: 1+0x60}
      - {series: 'gpumem_unknown{instance="disabled",metric="gpumem_device_used_bytes",reason="disabled"}', values: 1+0x60}
      - {series: 'gpumem_unknown{instance="suspended",metric="gpumem_device_used_bytes",reason="suspended"}', values: 1+0x60}
      - {series: 'gpumem_unknown{instance="no_device",metric="gpumem_device_used_bytes",reason="no_device"}', values: 1+0x60}
      - {series: 'gpumem_unknown{instance="unprivileged",metric="gpumem_device_attributed_bytes",reason="incomplete",device="d",region="gtt"}', values: 1+0x60}
      - {series: 'gpumem_unknown{instance="unprivileged",metric="gpumem_ttm_pool_bytes",reason="denied"}', values: 1+0x60}
      - {series: 'gpumem_unknown{instance="unprivileged",metric="gpumem_host_ledger_bytes",reason="denied",part="gpu_pool"}', values: 1+0x60}
    alert_rule_test:
      - eval_time: 15m
        alertname: GpumemCounterUnknown
        exp_alerts:
          - exp_labels: {severity: warning, instance: apu, metric: gpumem_device_used_bytes, reason: malformed, device: d, region: gtt}
            exp_annotations:
              summary: gpumem_device_used_bytes of GPU d on apu has been unknown (malformed) for 15 minutes.
              runbook: docs/alerts.md#gpumemcounterunknown
          - exp_labels: {severity: warning, instance: lxc, metric: gpumem_host_memory_available_bytes, reason: containerized}
            exp_annotations:
              summary: gpumem_host_memory_available_bytes on lxc has been unknown (containerized) for 15 minutes.
              runbook: docs/alerts.md#gpumemcounterunknown
