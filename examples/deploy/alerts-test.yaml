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
