# Alerts for gpumem_exporter, under any job name. docs/alerts.md has a runbook section for each.
# A value that the exporter does not know is an absent series, so it matches no comparison below.
groups:
  - name: gpumem
    rules:
      # The driver's counter, or on Intel and ARM what the clients hold.
      - record: gpumem:gtt_used:bytes
        expr: |
          gpumem_device_used_bytes{region="gtt"}
          or gpumem_device_attributed_bytes{region="gtt"}
            and ignoring (metric, reason) gpumem_unknown{metric="gpumem_device_used_bytes", reason="unsupported"}

      # The limit that binds. A tie goes to the first.
      - record: gpumem:binding_limit:bytes
        expr: |
          gpumem_device_limit_headroom_bytes{limit="gtt_size"}
            == ignoring (limit, region) group_left () gpumem_device_headroom_bytes{region="gtt"}
          or ignoring (limit) gpumem_device_limit_headroom_bytes{limit="ttm_limit"}
            == ignoring (limit, region) group_left () gpumem_device_headroom_bytes{region="gtt"}
          or ignoring (limit) gpumem_device_limit_headroom_bytes{limit="host_ram"}
            == ignoring (limit, region) group_left () gpumem_device_headroom_bytes{region="gtt"}

      # The GPUs' share of RAM, only while they hold much of it.
      - record: gpumem:large_gpu_share:ratio
        expr: gpumem_host_ledger_bytes{part="gpu"} / ignoring (part) gpumem_host_memory_size_bytes >= 0.25

      # 0 only while the server answers and leaves the model out, so that an outage is not an unload.
      - record: gpumem:model_loaded:bool
        expr: |
          max without (family, quantization) (gpumem_model_info)
          or 0 * max without (family, quantization) (last_over_time(gpumem_model_info[15m]))
            and ignoring (model) gpumem_server_models

      # What the kernel says that a model holds on all GPUs, where every part is known.
      - record: gpumem:model_gpu:bytes
        expr: |
          (sum without (device, region) (gpumem_model_used_bytes) or 0 * gpumem_model_host_bytes)
          unless on (job, instance, server, model) gpumem_unknown{metric="gpumem_model_used_bytes"}

      # A target that has once been this exporter stays one for as long as it is scraped.
      - record: gpumem:exporter:up
        expr: |
          up and on (job, instance)
            (gpumem_build_info or last_over_time(gpumem:exporter:up[1h]) or up{job=~".*gpumem.*"})

      - alert: GpumemGttHeadroomLow
        expr: gpumem_device_headroom_bytes{region="gtt"} < gpumem:gtt_used:bytes / 9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            GPU {{ $labels.device }} on {{ $labels.instance }} has {{ humanize1024 $value }}B of GTT left
            {{- range printf "gpumem:binding_limit:bytes{job=%q,instance=%q,device=%q}"
            $labels.job $labels.instance $labels.device | query }} under {{ .Labels.limit }}{{ end }}.
          runbook: docs/alerts.md#gpumemgttheadroomlow

      # The kernel takes the TTM pool back before it kills anything.
      - alert: GpumemGttHeadroomCritical
        expr: |
          (gpumem_host_memory_available_bytes + gpumem_ttm_pool_bytes or gpumem_host_memory_available_bytes)
            < clamp_max(0.08 * gpumem_host_memory_size_bytes, 3 * 2^30)
          and gpumem:large_gpu_share:ratio
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }} has {{ humanize1024 $value }}B of host_ram left
            {{- range printf "gpumem:large_gpu_share:ratio{job=%q,instance=%q}" $labels.job $labels.instance | query }}
            while the GPU holds {{ humanizePercentage .Value }} of its RAM{{ end }}.
            {{- range printf "topk(1, gpumem_workload_used_bytes{job=%q,instance=%q,region='gtt'})"
            $labels.job $labels.instance | query }}
            The largest holder is {{ .Labels.workload }}, with {{ humanize1024 .Value }}B.{{ end }}
          runbook: docs/alerts.md#gpumemgttheadroomcritical

      - alert: GpumemHostStalling
        expr: rate(gpumem_host_memory_stalled_seconds_total[3m]) > 0.1 and gpumem:large_gpu_share:ratio
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            All work on {{ $labels.instance }} waits for memory {{ humanizePercentage $value }} of the time
            {{- range printf "gpumem:large_gpu_share:ratio{job=%q,instance=%q}" $labels.job $labels.instance | query }}
            while the GPU holds {{ humanizePercentage .Value }} of its RAM{{ end }}.
          runbook: docs/alerts.md#gpumemhoststalling

      # A step lies in one of the two windows at a time, and two steps share them for five minutes at most.
      - alert: GpumemGttFilling
        expr: |
          gpumem_device_headroom_bytes{region="gtt"}
            < 12 * (gpumem:gtt_used:bytes - gpumem:gtt_used:bytes offset 5m)
            < 12 * (gpumem:gtt_used:bytes offset 5m - gpumem:gtt_used:bytes offset 10m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            GTT of GPU {{ $labels.device }} on {{ $labels.instance }} keeps growing, and will use up the
            {{ humanize1024 $value }}B left
            {{- range printf "gpumem:binding_limit:bytes{job=%q,instance=%q,device=%q}"
            $labels.job $labels.instance $labels.device | query }} under {{ .Labels.limit }}{{ end }}
            within the hour.
          runbook: docs/alerts.md#gpumemgttfilling

      - alert: GpumemWorkloadCreeping
        expr: |
          gpumem_workload_used_bytes{region="gtt"} - gpumem_workload_used_bytes offset 1d > 2^27
          and gpumem_workload_used_bytes offset 1d - gpumem_workload_used_bytes offset 2d > 2^27
          and gpumem_workload_used_bytes offset 2d - gpumem_workload_used_bytes offset 3d > 2^27
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: >-
            GTT of {{ $labels.workload }} on {{ $labels.instance }} has grown three days running, by
            {{ humanize1024 $value }}B on the last.
          runbook: docs/alerts.md#gpumemworkloadcreeping

      - alert: GpumemHostSwapping
        expr: |
          gpumem_host_swap_used_bytes - min_over_time(gpumem_host_swap_used_bytes[15m]) > 2^29
          and gpumem:large_gpu_share:ratio
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} has swapped out {{ humanize1024 $value }}B in 15 minutes
            {{- range printf "gpumem:large_gpu_share:ratio{job=%q,instance=%q}" $labels.job $labels.instance | query }}
            while the GPU holds {{ humanizePercentage .Value }} of its RAM{{ end }}.
          runbook: docs/alerts.md#gpumemhostswapping

      # The share is the recent one, since the process that was killed may be the holder.
      - alert: GpumemHostOomKill
        expr: |
          round(increase(gpumem_host_oom_kills_total[10m])) > 0
          and max_over_time(gpumem:large_gpu_share:ratio[10m])
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} had {{ $value }} OOM kill(s) in 10 minutes
            {{- range printf "max_over_time(gpumem:large_gpu_share:ratio{job=%q,instance=%q}[10m])"
            $labels.job $labels.instance | query }}
            while the GPU held {{ humanizePercentage .Value }} of its RAM{{ end }}.
          runbook: docs/alerts.md#gpumemhostoomkill

      - alert: GpumemMemoryWithoutHolder
        expr: gpumem_device_unattributed_bytes > 2^30 > 0.05 * gpumem_device_used_bytes
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            No process holds {{ humanize1024 $value }}B of the {{ $labels.region }} in use on GPU
            {{ $labels.device }} of {{ $labels.instance }}.
          runbook: docs/alerts.md#gpumemmemorywithoutholder

      - alert: GpumemTtmPoolLarge
        expr: gpumem_ttm_pool_bytes > 0.15 * gpumem_host_memory_size_bytes
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            The TTM pool on {{ $labels.instance }} keeps {{ humanize1024 $value }}B of freed GPU pages out of
            MemAvailable.
          runbook: docs/alerts.md#gpumemttmpoollarge

      - alert: GpumemWorkloadOverLimit
        expr: gpumem_workload_footprint_bytes > 1.01 * gpumem_workload_cgroup_limit_bytes
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.workload }} on {{ $labels.instance }} costs {{ humanize1024 $value }}B of RAM
            {{- range printf "gpumem_workload_cgroup_limit_bytes{job=%q,instance=%q,workload=%q}"
            $labels.job $labels.instance $labels.workload | query }}
            against a cgroup limit of {{ humanize1024 .Value }}B{{ end }}.
          runbook: docs/alerts.md#gpumemworkloadoverlimit

      - alert: GpumemTenantOverQuota
        expr: gpumem_tenant_used_bytes > gpumem_tenant_quota_bytes
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            Tenant {{ $labels.tenant }} on {{ $labels.instance }} holds {{ humanize1024 $value }}B of GPU memory
            {{- range printf "gpumem_tenant_quota_bytes{job=%q,instance=%q,tenant=%q}"
            $labels.job $labels.instance $labels.tenant | query }} against a quota of {{ humanize1024 .Value }}B{{ end }}.
          runbook: docs/alerts.md#gpumemtenantoverquota

      - alert: GpumemModelReloading
        expr: resets(gpumem:model_loaded:bool[1h]) >= 5
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.server }} on {{ $labels.instance }} has loaded and unloaded {{ $labels.model }}
            {{ $value }} times in an hour.
          runbook: docs/alerts.md#gpumemmodelreloading

      # By the server's claim or, where it makes none, by the kernel.
      - alert: GpumemModelOnCpu
        expr: |
          (gpumem_model_claimed_gpu_bytes or gpumem:model_gpu:bytes) == 0
          and on (job, instance) gpumem_device_info
        for: 10m
        labels: {severity: info}
        annotations:
          summary: >-
            {{ $labels.model }} of {{ $labels.server }} on {{ $labels.instance }} has 0 B on a GPU, although
            the machine has one.
          runbook: docs/alerts.md#gpumemmodeloncpu

      - alert: GpumemClaimDiffers
        expr: |
          gpumem_model_claimed_gpu_bytes
          and abs(gpumem_model_claimed_gpu_bytes - gpumem:model_gpu:bytes) > 2^30
            > 0.25 * gpumem_model_claimed_gpu_bytes
        for: 15m
        labels: {severity: info}
        annotations:
          summary: >-
            {{ $labels.server }} on {{ $labels.instance }} claims {{ humanize1024 $value }}B on a GPU for
            {{ $labels.model }}
            {{- range printf "gpumem:model_gpu:bytes{job=%q,instance=%q,server=%q,model=%q}"
            $labels.job $labels.instance $labels.server $labels.model | query -}}
            , and the kernel sees {{ humanize1024 .Value }}B{{ end }}.
          runbook: docs/alerts.md#gpumemclaimdiffers

      - alert: GpumemQueuesOversubscribed
        expr: gpumem_device_queues > gpumem_device_queue_slots and gpumem_device_compute_processes > 1
        for: 10m
        labels: {severity: info}
        annotations:
          summary: >-
            GPU {{ $labels.device }} on {{ $labels.instance }} has {{ $value }} compute queues
            {{- range printf "gpumem_device_queue_slots{job=%q,instance=%q,device=%q}"
            $labels.job $labels.instance $labels.device | query }} on {{ .Value }} slots{{ end }}.
          runbook: docs/alerts.md#gpumemqueuesoversubscribed

      - alert: GpumemServerDown
        expr: gpumem_server_up == 0 unless on (job, instance, server) gpumem_server_info{origin="shell"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Server {{ $labels.server }} on {{ $labels.instance }} has not answered for 5 minutes.
          runbook: docs/alerts.md#gpumemserverdown

      - alert: GpumemExporterDown
        expr: gpumem:exporter:up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The exporter on {{ $labels.instance }} has not answered for 5 minutes.
          runbook: docs/alerts.md#gpumemexporterdown

      # Only while the exporter answers and can list the GPUs.
      - alert: GpumemGpuGone
        expr: |
          (
            max without (card, render_node, driver, kind, pci_id, name, arch) (last_over_time(gpumem_device_info[1h]))
            unless on (job, instance, device) gpumem_device_info
            unless on (job, instance) gpumem_unknown{metric="gpumem_device_used_bytes", device="", reason!="no_device"}
          )
          and on (job, instance) gpumem_build_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: GPU {{ $labels.device }} has been gone from {{ $labels.instance }} for 5 minutes.
          runbook: docs/alerts.md#gpumemgpugone

      # The counters themselves, and not what is derived from them. The second group may need privileges.
      - alert: GpumemCounterUnknown
        expr: |
          gpumem_unknown{
            metric=~"gpumem_(device_(used|size)_bytes|host_(memory|swap|oom)_.+|ttm_limit_bytes)",
            reason!~"unsupported|disabled|suspended|no_device"}
          or gpumem_unknown{
            metric=~"gpumem_(device_(attributed_bytes|queues|queue_slots)|ttm_pool_bytes)",
            reason=~"timeout|unreachable|malformed|implausible"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.metric }}{{ with $labels.device }} of GPU {{ . }}{{ end }} on {{ $labels.instance }} has
            been unknown ({{ $labels.reason }}) for 15 minutes.
          runbook: docs/alerts.md#gpumemcounterunknown
