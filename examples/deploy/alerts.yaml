# Prometheus alert rules. They take `namespace` from the scrape, and suit client-go's gauge too.
groups:
  - name: leasehold
    rules:
      # The first half keeps it firing for an hour when every replica is down, and there is no series left.
      - alert: NoLeader
        expr: >-
          count by (namespace, name) (last_over_time(leader_election_master_status[1h]))
          unless sum by (namespace, name) (leader_election_master_status) > 0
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
        expr: sum by (namespace, name) (changes(leader_election_master_status[15m])) > 10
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
