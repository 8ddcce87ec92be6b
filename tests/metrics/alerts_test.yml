# For `promtool test rules`: each alert when it should fire, and just short of that.
rule_files: [../../monitoring/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - series: memtop_last_oom_time_seconds{instance="a1", device="npu:3", rank="3", cause="fragmentation"}
        values: _ _ 100+0x30
      - series: memtop_full_in_seconds{instance="a1", device="npu:0"}
        values: 3900-60x30
      - series: memtop_leak_site_bytes_per_second{instance="a1", device="npu:0", site="train.py:9 main"}
        values: 2097152+0x30
      - series: memtop_device_capacity_bytes{instance="a1", device="npu:0"}
        values: 1000+0x30
      - series: memtop_device_bytes{instance="a1", device="npu:0", part="free"}
        values: 5+0x30
      - series: memtop_device_bytes{instance="a1", device="npu:0", part="cached"}
        values: 300+0x10 5+0x19
      - series: memtop_ooms_total{instance="a1", verdict="recovered"}
        values: 0+0x9 1+2x20
      - series: memtop_lost_events_total{instance="a1"}
        values: 0+0x4 7+0x25
    alert_rule_test:
      - { eval_time: 1m, alertname: MemtopOutOfMemory }
      - { eval_time: 17m, alertname: MemtopOutOfMemory }
      - eval_time: 2m
        alertname: MemtopOutOfMemory
        exp_alerts:
          - exp_labels: { severity: critical, instance: a1, device: "npu:3", rank: "3", cause: fragmentation }
            exp_annotations:
              summary: "a1: out of memory on npu:3, rank 3"
              description: "The cause is fragmentation. 'memtop report' says who held the memory, and what to try."
      - { eval_time: 7m, alertname: MemtopFullWithinAnHour }
      - eval_time: 10m
        alertname: MemtopFullWithinAnHour
        exp_alerts:
          - exp_labels: { severity: critical, instance: a1, device: "npu:0" }
            exp_annotations:
              summary: "a1: a leak will fill npu:0 in 55m 0s"
              description: Save a checkpoint. memtop_leak_site_bytes_per_second names the lines.
      - { eval_time: 14m, alertname: MemtopLeak }
      - eval_time: 15m
        alertname: MemtopLeak
        exp_alerts:
          - exp_labels: { severity: warning, instance: a1, device: "npu:0", site: "train.py:9 main" }
            exp_annotations:
              summary: "a1: train.py:9 main leaks 2MiB a second on npu:0"
      - { eval_time: 20m, alertname: MemtopLittleRoom }
      - eval_time: 21m
        alertname: MemtopLittleRoom
        exp_alerts:
          - exp_labels: { severity: warning, instance: a1, device: "npu:0" }
            exp_annotations:
              summary: "a1: 1% of npu:0 is free or cached"
      - { eval_time: 13m, alertname: MemtopFrequentRetries }
      - eval_time: 16m
        alertname: MemtopFrequentRetries
        exp_alerts:
          - exp_labels: { severity: warning, instance: a1, verdict: recovered }
            exp_annotations:
              summary: "a1: the job often runs out of memory, and empties its cache to go on"
              description: Each retry stalls the device. 'memtop attach' lists them in the OOM view.
      - { eval_time: 4m, alertname: MemtopLostEvents }
      - eval_time: 5m
        alertname: MemtopLostEvents
        exp_alerts:
          - exp_labels: { severity: info, instance: a1 }
            exp_annotations:
              summary: "a1: memtop lost events, so its figures are approximate and it looks for no leaks"
