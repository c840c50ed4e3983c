# promtool test rules alerts-test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 30s
tests:
  - name: a hand-over that shows as none and then as two raises nothing
    interval: 30s
    input_series:
      - {series: 'leader_election_master_status{namespace="n",name="billing",pod="a"}', values: 1 1 0 0 1 1 0 0 0 0 0}
      - {series: 'leader_election_master_status{namespace="n",name="billing",pod="b"}', values: 0 0 0 1 1 0 1 1 1 1 1}
    alert_rule_test:
      - {eval_time: 1m, alertname: NoLeader}
      - {eval_time: 2m, alertname: TwoLeaders}
      - {eval_time: 5m, alertname: LeadershipFlapping}
  - name: nobody leads, though somebody does in another namespace
    interval: 30s
    input_series:
      - {series: 'leader_election_master_status{namespace="n",name="billing",pod="a"}', values: 1 0x10}
      - {series: 'leader_election_master_status{namespace="m",name="billing",pod="b"}', values: 1x11}
    alert_rule_test:
      - eval_time: 2m
        alertname: NoLeader
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", name: billing}
            exp_annotations:
              summary: "No replica has led billing for a minute. Read a replica's log, or run leasehold doctor."
  - name: every replica is down
    interval: 30s
    input_series:
      - {series: 'leader_election_master_status{namespace="n",name="billing",pod="a"}', values: 1 1 stale}
    alert_rule_test:
      - eval_time: 10m
        alertname: NoLeader
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", name: billing}
            exp_annotations:
              summary: "No replica has led billing for a minute. Read a replica's log, or run leasehold doctor."
  - name: two lead
    interval: 30s
    input_series:
      - {series: 'leader_election_master_status{namespace="n",name="billing",pod="a"}', values: 1x10}
      - {series: 'leader_election_master_status{namespace="n",name="billing",pod="b"}', values: 1x10}
    alert_rule_test:
      - eval_time: 3m
        alertname: TwoLeaders
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", name: billing}
            exp_annotations:
              summary: "More than one replica leads billing. Check that all use the same cluster and Lease."
  - name: the leader changes every minute
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{namespace="n",name="billing",pod="a"}', values: 1 0 1 0 1 0 1 0}
      - {series: 'leader_election_master_status{namespace="n",name="billing",pod="b"}', values: 0 1 0 1 0 1 0 1}
    alert_rule_test:
      - eval_time: 7m
        alertname: LeadershipFlapping
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: billing}
            exp_annotations:
              summary: "billing keeps changing leader. See leasehold_term_end_causes_total for the causes."
  - name: renewals run late once between two scrapes, and later for good
    interval: 1m
    input_series:
      - {series: 'leasehold_renewal_margin_warnings_total{namespace="n",name="billing",pod="a"}', values: 0 0 0 1x20}
      - {series: 'leasehold_renewal_margin_ratio{namespace="n",name="billing",pod="a"}', values: 1x18 0.3x4}
    alert_rule_test:
      - {eval_time: 2m, alertname: RenewalMarginLow}
      - eval_time: 4m
        alertname: RenewalMarginLow
        exp_alerts: &low_margin
          - exp_labels: {severity: warning, namespace: "n", name: billing}
            exp_annotations:
              summary: "The leader of billing has come close to losing its term. Its log says why."
      - {eval_time: 16m, alertname: RenewalMarginLow}
      - {eval_time: 21m, alertname: RenewalMarginLow, exp_alerts: *low_margin}
  - name: a leader rides out an outage, and later has no deputy for long
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{namespace="n",name="billing",pod="a"}', values: 1x30}
      - {series: 'leasehold_on_promises{namespace="n",name="billing",pod="a"}', values: 0 0 1 1 0x26}
      - {series: 'leasehold_deputies{namespace="n",name="billing",pod="a"}', values: 1x14 0x15}
      - {series: 'leasehold_deputies{namespace="n",name="billing",pod="b"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 1m, alertname: LeadingOnPromises}
      - eval_time: 3m
        alertname: LeadingOnPromises
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: billing}
            exp_annotations:
              summary: "The leader of billing cannot reach the store, and leads only until its ride-out has passed."
      - {eval_time: 20m, alertname: NoDeputy}
      - eval_time: 26m
        alertname: NoDeputy
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: billing}
            exp_annotations:
              summary: "The leader of billing has no deputy, so an outage would end its term. Its log says why."
  - name: a free slot, a job that is over, and slots that change hands raise nothing
    interval: 30s
    input_series:
      - {series: 'leader_election_master_status{namespace="n",name="encode-slot-0"}', values: 1x21}
      - {series: 'leader_election_master_status{namespace="n",name="encode-slot-1"}', values: 0x21}
      - {series: 'leader_election_master_status{namespace="n",name="encode-slot-2"}', values: 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0x8}
      - {series: 'leader_election_master_status{namespace="n",name="migration"}', values: 1 stale}
      - {series: 'leasehold_lease_info{namespace="n",name="migration",kind="job"}', values: 1 stale}
    alert_rule_test:
      - {eval_time: 10m, alertname: NoLeader}
      - {eval_time: 10m, alertname: NoSlotHeld}
      - {eval_time: 10m, alertname: LeadershipFlapping}
  - name: no slot is held
    interval: 30s
    input_series:
      - {series: 'leader_election_master_status{namespace="n",name="encode-slot-0"}', values: 1 0x20}
      - {series: 'leader_election_master_status{namespace="n",name="encode-slot-1"}', values: 0x21}
    alert_rule_test:
      - eval_time: 10m
        alertname: NoSlotHeld
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", name: encode}
            exp_annotations:
              summary: "No replica holds a slot of encode. Read a replica's log, or run leasehold doctor."
  - name: trouble that passes, an old failure and clean stops raise nothing
    interval: 30s
    input_series:
      - {series: 'leasehold_healthy{namespace="n",name="billing"}', values: 1x17 0 0 0 0}
      - {series: 'leasehold_in_trouble{namespace="n",name="billing"}', values: 0x17 1 1 1 1}
      - {series: 'leasehold_term_end_causes_total{namespace="n",name="billing",cause="application"}', values: 1x21}
      - {series: 'leasehold_term_end_causes_total{namespace="n",name="billing",cause="stopped"}', values: 0+1x21}
    alert_rule_test:
      - {eval_time: 10m, alertname: Stuck}
      - {eval_time: 10m, alertname: InTrouble}
      - {eval_time: 10m, alertname: WorkFailing}
  - name: a replica is stuck and in trouble, and its work fails
    interval: 30s
    input_series:
      - {series: 'leasehold_healthy{namespace="n",name="billing"}', values: 1 0x20}
      - {series: 'leasehold_in_trouble{namespace="n",name="billing"}', values: 0 1x20}
      - {series: 'leasehold_term_end_causes_total{namespace="n",name="billing",cause="application"}', values: 0 1x20}
    alert_rule_test:
      - eval_time: 10m
        alertname: Stuck
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: billing}
            exp_annotations:
              summary: "A replica of billing is stuck, and only a restart will help. Its /healthz says why."
      - eval_time: 10m
        alertname: InTrouble
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: billing}
            exp_annotations:
              summary: "A replica of billing cannot take part, so it could not take over. Its log says why."
      - eval_time: 10m
        alertname: WorkFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: billing}
            exp_annotations:
              summary: "The work of billing has failed or hung. Run leasehold status --name billing."
  - name: shards that move, and one that fails once, raise nothing
    interval: 30s
    input_series:
      - {series: 'leasehold_shards{namespace="n",group="orders",pod="a"}', values: 8x21}
      - {series: 'leasehold_shards_owned{namespace="n",group="orders",pod="a"}', values: 4x18 2 2 2}
      - {series: 'leasehold_shards_owned{namespace="n",group="orders",pod="b"}', values: 4x21}
      - {series: 'leasehold_shards_in_trouble{namespace="n",group="orders",pod="a"}', values: 0x18 1 1 1}
      - {series: 'leasehold_shards_healthy{namespace="n",group="orders",pod="a"}', values: 1x21}
      - {series: 'leasehold_shards_failures_total{namespace="n",group="orders",pod="a"}', values: 0 1x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: ShardsUnserved}
      - {eval_time: 10m, alertname: ShardMemberOut}
      - {eval_time: 10m, alertname: ShardsFailing}
  - name: a member is cut off, and shards keep failing on the other
    interval: 30s
    input_series:
      - {series: 'leasehold_shards{namespace="n",group="orders",pod="a"}', values: 8x21}
      - {series: 'leasehold_shards_owned{namespace="n",group="orders",pod="a"}', values: 4 0x20}
      - {series: 'leasehold_shards_owned{namespace="n",group="orders",pod="b"}', values: 4 7x20}
      - {series: 'leasehold_shards_in_trouble{namespace="n",group="orders",pod="a"}', values: 0 1x20}
      - {series: 'leasehold_shards_failures_total{namespace="n",group="orders",pod="b"}', values: 0+1x21}
    alert_rule_test:
      - eval_time: 10m
        alertname: ShardsUnserved
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", group: orders}
            exp_annotations:
              summary: "Shards of orders are not served. Run leasehold status --name orders."
      - eval_time: 10m
        alertname: ShardMemberOut
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", group: orders}
            exp_annotations:
              summary: "A member of orders cannot take its share. Its log says why."
      - eval_time: 10m
        alertname: ShardsFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", group: orders}
            exp_annotations:
              summary: "Work on shards of orders keeps failing. The members' logs say which."
  - name: every member is down
    interval: 30s
    input_series:
      - {series: 'leasehold_shards{namespace="n",group="orders"}', values: 8 8 stale}
      - {series: 'leasehold_shards_owned{namespace="n",group="orders"}', values: 8 8 stale}
    alert_rule_test:
      - eval_time: 10m
        alertname: ShardsUnserved
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", group: orders}
            exp_annotations:
              summary: "Shards of orders are not served. Run leasehold status --name orders."
  - name: a schedule that keeps up, and a long run of another, raise nothing
    interval: 30s
    input_series:
      - {series: 'leasehold_schedule_next_tick_seconds{namespace="n",name="poll"}', values: 30+30x21}
      - {series: 'leasehold_schedule_last_tick_seconds{namespace="n",name="poll",outcome="succeeded"}', values: 0+30x21}
      - {series: 'leasehold_schedule_next_tick_seconds{namespace="n",name="report"}', values: 60x21}
      - {series: 'leasehold_schedule_period_seconds{namespace="n",name="report"}', values: 3600x21}
      - {series: 'leasehold_schedule_running{namespace="n",name="report"}', values: 1x21}
    alert_rule_test:
      - {eval_time: 10m, alertname: ScheduleOverdue}
      - {eval_time: 10m, alertname: ScheduleAhead}
      - {eval_time: 10m, alertname: TickFailed}
  - name: a run hangs, after one that timed out
    interval: 30s
    input_series:
      - {series: 'leasehold_schedule_last_tick_seconds{namespace="n",name="report",outcome="timed_out"}', values: 0x21}
      - {series: 'leasehold_schedule_next_tick_seconds{namespace="n",name="report"}', values: 60x21}
      - {series: 'leasehold_schedule_period_seconds{namespace="n",name="report"}', values: 60x21}
      - {series: 'leasehold_schedule_running{namespace="n",name="report"}', values: 1x21}
    alert_rule_test:
      - eval_time: 10m
        alertname: ScheduleOverdue
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", name: report}
            exp_annotations:
              summary: "A tick of report is overdue. Run leasehold status --name report."
      - eval_time: 10m
        alertname: TickFailed
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: report}
            exp_annotations:
              summary: "The last tick of report failed, and is not repeated. Its leader's log says why."
  - name: every replica of a schedule is down
    interval: 30s
    input_series:
      - {series: 'leasehold_schedule_next_tick_seconds{namespace="n",name="report"}', values: 60 stale}
    alert_rule_test:
      - eval_time: 10m
        alertname: ScheduleOverdue
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", name: report}
            exp_annotations:
              summary: "A tick of report is overdue. Run leasehold status --name report."
  - name: a clock has run ahead
    interval: 30s
    input_series:
      - {series: 'leasehold_schedule_last_tick_seconds{namespace="n",name="report",outcome="succeeded"}', values: 86400x21}
    alert_rule_test:
      - eval_time: 10m
        alertname: ScheduleAhead
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", name: report}
            exp_annotations:
              summary: "The last tick of report is still to come, so nothing runs. A replica's clock ran ahead."
