# Alert rules for `memtop --metrics`. Name this file under rule_files in prometheus.yml.
groups:
  - name: memtop
    rules:
      - alert: MemtopOutOfMemory
        expr: time() - memtop_last_oom_time_seconds < 900
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }}: out of memory on {{ $labels.device }}, rank {{ $labels.rank }}"
          description: "The cause is {{ $labels.cause }}. 'memtop report' says who held the memory, and what to try."

      - alert: MemtopFullWithinAnHour
        expr: memtop_full_in_seconds < 3600
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }}: a leak will fill {{ $labels.device }} in {{ $value | humanizeDuration }}"
          description: "Save a checkpoint. memtop_leak_site_bytes_per_second names the lines."

      - alert: MemtopLeak
        expr: memtop_leak_site_bytes_per_second > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.site }} leaks {{ $value | humanize1024 }}B a second on {{ $labels.device }}"

      # A full cache is normal, so only memory that the job could not get counts as taken.
      - alert: MemtopLittleRoom
        expr: >
          (memtop_device_bytes{part="free"} + ignoring (part) memtop_device_bytes{part="cached"})
          / memtop_device_capacity_bytes < 0.02
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: {{ $value | humanizePercentage }} of {{ $labels.device }} is free or cached"

      - alert: MemtopFrequentRetries
        expr: increase(memtop_ooms_total{verdict="recovered"}[15m]) > 10
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: the job often runs out of memory, and empties its cache to go on"
          description: "Each retry stalls the device. 'memtop attach' lists them in the OOM view."

      - alert: MemtopLostEvents
        expr: memtop_lost_events_total > 0
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }}: memtop lost events, so its figures are approximate and it looks for no leaks"
