# Prometheus alert rules. They take `namespace` from the scrape, and suit client-go's gauge too.
groups:
  - name: leasehold
    rules:
      # The first line keeps it firing for an hour when every replica is down, and there is no series left. It is normal
      # for a slot to be free, and for a job to be over.
      - alert: NoLeader
        expr: >-
          count by (namespace, name) (last_over_time(leader_election_master_status{name!~".*-slot-[0-9]+"}[1h]))
          unless sum by (namespace, name) (leader_election_master_status) > 0
          unless on (namespace, name) last_over_time(leasehold_lease_info{kind="job"}[1h])
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No replica has led {{ $labels.name }} for a minute. Read a replica's log, or run leasehold doctor."
      # Replicas are scraped at different moments, so a hand-over can show two for one interval.
      - alert: TwoLeaders
        expr: sum by (namespace, name) (leader_election_master_status) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "More than one replica leads {{ $labels.name }}. Check that all use the same cluster and Lease."
      # Counted from the gauge, since a replica that crashes takes its counters with it.
      - alert: LeadershipFlapping
        expr: >-
          sum by (namespace, name) (changes(leader_election_master_status{name!~".*-slot-[0-9]+"}[15m])) > 10
          unless on (namespace, name) last_over_time(leasehold_lease_info{kind="job"}[1h])
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} keeps changing leader. See leasehold_term_end_causes_total for the causes."
      # The counter catches a spell that falls between two scrapes.
      - alert: RenewalMarginLow
        expr: >-
          sum by (namespace, name) (increase(leasehold_renewal_margin_warnings_total[10m])) > 0
          or min by (namespace, name) (leasehold_renewal_margin_ratio) < 0.5
        labels: {severity: warning}
        annotations:
          summary: "The leader of {{ $labels.name }} has come close to losing its term. Its log says why."
      # Only replicas with a ride-out have the series of these two.
      - alert: NoDeputy
        expr: max by (namespace, name) (leasehold_deputies) == 0 and sum by (namespace, name) (leader_election_master_status) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The leader of {{ $labels.name }} has no deputy, so an outage would end its term. Its log says why."
      - alert: LeadingOnPromises
        expr: max by (namespace, name) (leasehold_on_promises) > 0
        labels: {severity: warning}
        annotations:
          summary: "The leader of {{ $labels.name }} cannot reach the store, and leads only until its ride-out has passed."
      - alert: Stuck
        expr: min by (namespace, name) (leasehold_healthy) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A replica of {{ $labels.name }} is stuck, and only a restart will help. Its /healthz says why."
      - alert: InTrouble
        expr: max by (namespace, name) (leasehold_in_trouble) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A replica of {{ $labels.name }} cannot take part, so it could not take over. Its log says why."
      - alert: WorkFailing
        expr: sum by (namespace, name) (increase(leasehold_term_end_causes_total{cause="application"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The work of {{ $labels.name }} has failed or hung. Run leasehold status --name {{ $labels.name }}."
      # Replicas are there, so one of them wants a slot. The label `lease` keeps the slots apart until they are added up.
      - alert: NoSlotHeld
        expr: >-
          sum by (namespace, name) (label_replace(
          label_replace(leader_election_master_status{name=~".*-slot-[0-9]+"}, "lease", "$1", "name", "(.*)"),
          "name", "$1", "name", "(.*)-slot-[0-9]+")) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No replica holds a slot of {{ $labels.name }}. Read a replica's log, or run leasehold doctor."
      # By the members' own terms, since a table still names a member that has died.
      - alert: ShardsUnserved
        expr: >-
          max by (namespace, group) (last_over_time(leasehold_shards[1h]))
          unless sum by (namespace, group) (leasehold_shards_owned) >= max by (namespace, group) (leasehold_shards)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Shards of {{ $labels.group }} are not served. Run leasehold status --name {{ $labels.group }}."
      # As when it is cut off, has the wrong count, or is stuck.
      - alert: ShardMemberOut
        expr: >-
          max by (namespace, group) (leasehold_shards_in_trouble) > 0
          or min by (namespace, group) (leasehold_shards_healthy) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A member of {{ $labels.group }} cannot take its share. Its log says why."
      - alert: ShardsFailing
        expr: sum by (namespace, group) (increase(leasehold_shards_failures_total[15m])) > 3
        labels: {severity: warning}
        annotations:
          summary: "Work on shards of {{ $labels.group }} keeps failing. The members' logs say which."
      # A run may last until the tick after its own. With every replica down, this fires for a day.
      - alert: ScheduleOverdue
        expr: >-
          time() - max by (namespace, name) (last_over_time(leasehold_schedule_next_tick_seconds[1d])) > 120
          unless (max by (namespace, name) (leasehold_schedule_running) > 0 and time() -
          max by (namespace, name) (leasehold_schedule_next_tick_seconds + leasehold_schedule_period_seconds) < 120)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A tick of {{ $labels.name }} is overdue. Run leasehold status --name {{ $labels.name }}."
      - alert: ScheduleAhead
        expr: max by (namespace, name) (leasehold_schedule_last_tick_seconds) - time() > 120
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The last tick of {{ $labels.name }} is still to come, so nothing runs. A replica's clock ran ahead."
      - alert: TickFailed
        expr: count by (namespace, name) (leasehold_schedule_last_tick_seconds{outcome=~"failed|timed_out"})
        labels: {severity: warning}
        annotations:
          summary: "The last tick of {{ $labels.name }} failed, and is not repeated. Its leader's log says why."
