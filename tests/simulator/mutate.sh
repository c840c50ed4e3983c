#!/usr/bin/env bash
# Shows that the simulator can fail: breaks one rule at a time, in a copy of the headers, and finds a seed that notices.
# Usage: mutate.sh BUILD_FOLDER [PART_OF_A_NAME]   run the mutants; the simulator must have been built there
#        mutate.sh --check                         only check that each mutant's text occurs exactly once
set -euo pipefail

here=$(dirname "$0")
root=$here/../..
build=${1:?give a build folder, or --check}
only=${2:-}
seeds=100000
compile=("${CXX:-c++}" -std=c++20 -O1 -w -pthread)
names=() sources=() headers=() texts=() replacements=()

# Usage: mutant NAME SOURCE HEADER TEXT REPLACEMENT
# SOURCE is the simulator's file that includes the machine: one of machine_sources in CMakeLists.txt.
# HEADER is relative to include/leasehold/core, or else to src.
mutant() {
  if [[ $1 == *"$only"* ]]; then
    local header=include/leasehold/core/$3
    [[ -f $root/$header ]] || header=src/$3
    names+=("$1") sources+=("$2") headers+=("$header") texts+=("$4") replacements+=("$5")
  fi
}

# Each of these takes a mutant's index.

check_mutant() {
  local header=$root/${headers[$1]} text=${texts[$1]} contents problem
  if [[ ! -f $here/${sources[$1]} ]]; then
    problem="there is no ${sources[$1]}"
  elif [[ ! -f $header ]]; then
    problem="there is no ${headers[$1]}"
  elif contents=$(<"$header") && [[ $contents != *"$text"* ]]; then
    problem="${headers[$1]} no longer holds the text to replace"
  elif [[ $contents == *"$text"*"$text"* ]]; then
    problem="${headers[$1]} holds the text to replace more than once"
  else
    return 0
  fi
  echo "${names[$1]}: $problem. Bring $0 up to date." >&2
  return 1
}

build_mutant() {
  local folder=$scratch/$1 source=${sources[$1]} header=${headers[$1]} contents others
  if ! grep -qF "/$source.o" "$objects"; then
    echo "$source has no object file of its own. Add it to machine_sources in $here/CMakeLists.txt." >&2
    return 1
  fi
  mapfile -t others < <(grep -vF "/$source.o" "$objects")
  mkdir -p "$(dirname "$folder/$header")"
  contents=$(<"$root/$header")
  printf '%s\n' "${contents/"${texts[$1]}"/"${replacements[$1]}"}" >"$folder/$header"
  # The mutated source comes first, so that the linker keeps its inline functions.
  "${compile[@]}" -I"$folder/include" -I"$folder/src" -I"$root/include" -I"$root/src" \
    "$here/$source" "${others[@]}" -lcrypto -o "$folder/simulator"
}

# Succeeds only if the simulator names a seed that breaks a rule.
run_mutant() {
  local folder=$scratch/$1 status=0 verdict caught=false
  if [[ -x $folder/simulator ]]; then
    "$folder/simulator" "$seeds" >"$folder/output" 2>/dev/null || status=$?
    if ((status > 1)); then
      verdict="CRASHED with status $status"
    elif ((status == 1)) && verdict=$(grep '^seed [0-9]*: ' "$folder/output" | grep -v ': holds$'); then
      caught=true
    else
      verdict="SURVIVED: $(tail -n 1 "$folder/output")"
    fi
  else
    verdict="DID NOT COMPILE"
  fi
  printf '%-60s %s\n' "${names[$1]}" "$verdict"
  $caught
}

mutant "rule 1: an older version is believed" replica.cpp detail/common/latest_record.hpp \
  "version <= newest_ && !asked_since" "false"
mutant "rule 1: versions are never believed to fall" replica.cpp detail/common/latest_record.hpp \
  "version <= newest_ && !asked_since" "version <= newest_ && (version != 0 || !asked_since)"
mutant "rule 2: the deadline is counted from the reply" replica.cpp detail/election/election_machine.hpp \
  "deadline = attempt.sent +" "deadline = step.now() +"
mutant "rule 2: a late acknowledgement revives the term" replica.cpp election.hpp \
  "machine_.lifecycle().lapse_if_due(step);" "input(step); machine_.lifecycle().lapse_if_due(step);"
mutant "rule 2: a late claim starts a term" replica.cpp detail/election/election_machine.hpp \
  "claimed_too_late = step.now() >= deadline;" "claimed_too_late = false;"
mutant "rule 3: identity counts without the mark" replica.cpp detail/common/own_writes.hpp \
  "owned_renew_time_ = ours ?" "owned_renew_time_ = after && after->spec.holder == identity_ ?"
mutant "rule 3: the mark counts without the renewTime" replica.cpp detail/common/own_writes.hpp \
  "shows_our_write = attempt != attempts_.end() ||" \
  "shows_our_write = (after->mark && after->mark->instance == instance_) ||"
mutant "rule 4: the token is the count of transitions" replica.cpp detail/election/election_machine.hpp \
  "start(step, record()->version," "start(step, 1U + record()->spec.transitions.value_or(0),"
mutant "rule 5: a leader outlives the loss of its record" replica.cpp detail/election/election_machine.hpp \
  "state_.lifecycle.lose(step, record() ? StopReason::lease_changed : StopReason::lease_deleted);" ""
mutant "rule 6: no second to spare for client-go" replica.cpp detail/common/own_writes.hpp \
  "renew_deadline + std::chrono::seconds{1}" "renew_deadline"
mutant "rule 6: renewTime stands still after a step back" replica.cpp detail/common/own_writes.hpp \
  "microseconds{1}, std::chrono::seconds{1})" "microseconds{1}, microseconds{1})"
mutant "rule 8: our own duration stands for the holder's" replica.cpp detail/election/holder_expiry.hpp \
  "return has_live_mark(record) ?" "return own_duration_; return has_live_mark(record) ?"
mutant "rule 8: the mark's duration is ignored" replica.cpp detail/election/holder_expiry.hpp \
  "return has_live_mark(record) ?" "return false ?"
mutant "rule 9: no wait after a deletion" replica.cpp detail/election/holder_expiry.hpp \
  "const bool vacated =" "const bool vacated = !after ? true :"
mutant "rule 9: any empty holder is a release" replica.cpp detail/election/holder_expiry.hpp \
  "return after.spec.duration == std::chrono::seconds{1} &&" "return true ||"
mutant "rule 9: a release counts with the mark left on" replica.cpp detail/election/holder_expiry.hpp \
  "(!after.mark || mark_was_dead)" "true"
mutant "rule 9: the wait counts from the last renewal seen" replica.cpp detail/election/holder_expiry.hpp \
  "std::max(expires_, now + longest_duration(before, after))" "expires_"
mutant "rule 9: an overwritten holder is forgotten" replica.cpp detail/election/holder_expiry.hpp \
  "if (!before || !is_held(before)) {" "if (true) {"
mutant "rule 9: an empty Lease with a live mark is free at first" replica.cpp detail/election/holder_expiry.hpp \
  "&& !has_live_mark(*after));" ");"
mutant "rule 10: a silent watch is never checked" replica.cpp detail/common/watcher.hpp \
  "(is_live() ? tolerated_silence :" "(is_live() ? 1000 * tolerated_silence :"
mutant "rule 11: a resend uses the same connection" replica.cpp detail/common/retry_schedule.hpp \
  "const bool fresh = wants_fresh_connection();" "const bool fresh = false;"
mutant "rule 11: resends keep their pace near the deadline" replica.cpp detail/common/retry_schedule.hpp \
  "could_be_in_time ? hurried : never" "never"
mutant "rule 11: a leader backs off like a follower" replica.cpp detail/common/retry_schedule.hpp \
  "needed_by == never ? period_ : period_ / 4" "period_"
mutant "rule 11: failures are retried with no pause" replica.cpp detail/common/retry_schedule.hpp \
  "if (failures_ == 0) {" "if (true) {"
mutant "rule 13: release before the drain" replica.cpp detail/election/term_lifecycle.hpp \
  "step.emit(Drain{});" "end(step, StopReason::released);"
mutant "rule 13: release or claim before the term has closed" replica.cpp detail/election/term_lifecycle.hpp \
  "phase_ = Phase::closing;" "phase_ = Phase::following;"
mutant "rule 15: the holder yields to an equal" replica.cpp detail/election/priority_rules.hpp \
  "record.successor->priority > priority" "record.successor->priority >= priority"
mutant "rule 16: nobody holds back for the successor" replica.cpp detail/election/priority_rules.hpp \
  "= another_is_named ?" "= false ?"
mutant "rule 17: the holder ignores preferredHolder" replica.cpp detail/election/coordination.hpp \
  "return preferred &&" "return false &&"
mutant "rule 17: equal candidates stay tied" replica.cpp detail/election/candidacy.hpp \
  "record() && ranked_by_age_ ?" "false ?"
mutant "rule 12: a bad server keeps its connection" replica.cpp detail/common/retry_schedule.hpp \
  "return failure.code != Errc::conflict && failure.code != Errc::watch_ended;" \
  "return failure.code == Errc::server_error;"
mutant "rule 18: a grant is claimed at once" replica.cpp detail/election/role.hpp \
  "if (granted && now < state.expiry.free_at()) {" "if (false) {"
mutant "rule 18: a mark under a grant is ignored" replica.cpp detail/election/holder_expiry.hpp \
  "if (is_held(after) && !after->spec.acquire_time &&" "if (false &&"
mutant "rule 20: a stop leaves the Lease behind" group.cpp recipes/heartbeat/heartbeat_machine.hpp \
  "(!own_writes_.owns() && !own_writes_.unsettled_claim())" "true"
mutant "rule 21: a failed check counts as an expiry" group.cpp recipes/membership/membership_machine.hpp \
  "if (snapshot != nullptr && snapshot->record &&" "if (snapshot == nullptr || snapshot->record &&"
mutant "rule 21: a list forgets nobody" group.cpp recipes/membership/member_table.hpp \
  "if (entry.round != round_) {" "if (false) {"
mutant "rule 22: the group is never unknown" group.cpp recipes/membership/membership_machine.hpp \
  "if (step.wait_until(last_news_ + timings_.renew_deadline)) {" "if (false) {"
mutant "rule 23: a Lease is collected with no precondition" group.cpp recipes/membership/membership_machine.hpp \
  "{entry.uid, entry.version}" "{}"
mutant "rule 24: the lock goes with the elector" witness.cpp recipes/witness/proof_of_death.hpp \
  "if (!is_term_of(record, instance))" "if (true)"
mutant "rule 25: a lock that is held is proof" witness.cpp recipes/witness/proof_of_death.hpp \
  "file.lock_was_free &&" ""
mutant "rule 25: a copy of the file is proof" witness.cpp recipes/witness/proof_of_death.hpp \
  "file.recorded == file.actual" "true"
mutant "rule 25: the identity counts without the mark" witness.cpp recipes/witness/witness_machine.hpp \
  "is_term_of(record(), dead_.instance())" "record()"
mutant "rule 25: the witness looks only once" witness.cpp recipes/witness/witness_machine.hpp \
  "change->move != VersionMove::first_look &&" ""
mutant "rule 26: locks are trusted untried" witness.cpp recipes/witness/proof_of_death.hpp \
  "file.locks_exclude &&" ""
mutant "rule 27: a session that has lapsed is claimed again" shards.cpp recipes/shards/session.hpp \
  "settings.after_loss = AfterLoss::end_run;" ""
mutant "rule 27: a session heeds a step-down" shards.cpp detail/election/election_state.hpp \
  "kind() == LeaseKind::session" "false"
mutant "rule 28: the checksum is ignored" shards.cpp recipes/shards/table_codec.hpp \
  "checksum != table_text::hex(" "checksum.empty() && checksum != table_text::hex("
mutant "rule 28: the count of writes is ignored" shards.cpp recipes/shards/table_sync.hpp \
  "table->writes < most_writes_ ||" ""
mutant "rule 28: a copy passes for the table" shards.cpp recipes/shards/table_codec.hpp \
  "table.uid == record.uid ||" "true ||"
mutant "rule 28: a table with another count is kept for ever" shards.cpp recipes/shards/shards_machine.hpp \
  "table()->members.empty() &&" "false &&"
mutant "rule 29: a shard starts though it is being given away" shards.cpp recipes/shards/shard_terms.hpp \
  "!is_ours(shard) || state.outgoing" "!is_ours(shard)"
mutant "rule 29: a shard starts before its last term has closed" shards.cpp recipes/shards/shard_terms.hpp \
  "state.phase != Phase::idle ||" "state.phase == Phase::running || state.phase == Phase::draining ||"
mutant "rule 29: a token is used twice" shards.cpp recipes/shards/shard_terms.hpp \
  "grant_.version <= state.token" "false"
mutant "rule 29: nobody writes a newer table" shards.cpp recipes/shards/shards_machine.hpp \
  "edit.touch = terms_.needs_newer_table();" ""
mutant "rule 30: a shard is given away before it has drained" shards.cpp recipes/shards/shard_terms.hpp \
  "outgoing && (state.phase == Phase::idle || state.phase == Phase::stuck)" "outgoing"
mutant "rule 30: no further wait after a drain has timed out" shards.cpp recipes/shards/shard_terms.hpp \
  "(drained ? state.deadline : step.now()) + timings_.lease_duration" "(drained ? state.deadline : step.now())"
mutant "rule 30: an expired session need not be closed" shards.cpp recipes/shards/session_expiry.hpp \
  "return closed_ || now >= missing_until_;" \
  "return closed_ || now >= missing_until_ || (sync_ && seen_ && now >= seen_->first + duration_);"
mutant "rule 30: our own duration stands for the session's" shards.cpp recipes/shards/session_monitor.hpp \
  "session.enter(step, member.duration);" "session.enter(step, context_.timings().lease_duration);"
mutant "rule 30: a missing session is over at once" shards.cpp recipes/shards/session_expiry.hpp \
  "step.now() + duration_);" "step.now());"
mutant "rule 30: any empty holder is a release" shards.cpp recipes/shards/session_expiry.hpp \
  "return spec.holder.empty() &&" "return spec.holder.empty() ||"
mutant "rule 31: a new table does not wait for the old sessions" shards.cpp recipes/shards/shards_machine.hpp \
  "monitor_.former_are_over(step.now())" "true"
mutant "rule 31: an empty list is believed" shards.cpp recipes/shards/shards_machine.hpp \
  "shows_ours ? ListState::complete" "true ? ListState::complete"
mutant "rule 31: the sessions of a lost table are forgotten" shards.cpp recipes/shards/shards_machine.hpp \
  "monitor_.see_table_lost();" ""
mutant "rule 31: a session goes on under another table" shards.cpp recipes/shards/table_sync.hpp \
  "before && (!table_ || founded)" "before && !table_"
mutant "rule 31: a table on an old Lease passes for the one before" shards.cpp recipes/shards/table_codec.hpp \
  "table.founding == 0 ? uid :" "true ? uid :"
mutant "placement: a crash is no setback" shards.cpp recipes/shards/table_edit.hpp \
  "} else if (!after_outage) {" "} else if (false) {"
mutant "placement: probation does not grow" shards.cpp recipes/shards/probation.hpp \
  "(1 << (count_ - 1))" "1"
mutant "placement: the first back from an outage takes all" shards.cpp recipes/shards/outage_grace.hpp \
  "return awaits_session_ || !step.wait_until(until_);" "return step.reached(never);"
mutant "placement: nobody takes up a claim" shards.cpp recipes/shards/table_edit.hpp \
  "  take_up_claims(table);" ""
mutant "placement: a shard that has failed does not rest" shards.cpp recipes/shards/shard_terms.hpp \
  "|| failing_.rests(shard)" ""
mutant "rule 32: a slot that was tried is not withdrawn from" slots.cpp recipes/semaphore/semaphore_machine.hpp \
  "step.emit(Withdraw{*joined_});" ""
mutant "rule 32: a holder moves on before its work has ended" slots.cpp recipes/semaphore/semaphore_machine.hpp \
  "if (!std::ranges::all_of(slots_, &SlotState::idle)) {" "if (false) {"
mutant "rule 32: another number of slots is ignored" slots.cpp recipes/semaphore/semaphore_machine.hpp \
  "if (!agreed || " "if ("
mutant "rule 33: the claim's record is not checked" once.cpp recipes/jobs/key_ledger.hpp \
  "return recorded_ || attempted_;" "return attempted_;"
mutant "rule 33: a job that was told to stop is recorded" once.cpp recipes/jobs/key_ledger.hpp \
  "end == RunEnd::succeeded;" "end != RunEnd::failed;"
mutant "rule 33: a new key replaces the others" once.cpp recipes/jobs/key_ledger.hpp \
  "keys.insert(keys.begin(), key_);" "keys = {key_};"
mutant "rule 33: a successor does not wait for a late key" once.cpp recipes/jobs/ledger.hpp \
  "taken_over_ ? retry_period : Duration{}" "Duration{}"
mutant "rule 33: the key is given up with the release" once.cpp recipes/jobs/job_machine.hpp \
  "step.now() + patience();" "step.now() + limits_.timings.renew_deadline;"
mutant "rule 33: the key is given up at a conflict" once.cpp recipes/jobs/ledger_writer.hpp \
  "basis_.reset();" ""
mutant "rule 39: the recorded tick can fall" schedule.cpp recipes/jobs/tick_ledger.hpp \
  "if (done) {" "if (done && done->tick <= now) {"
mutant "rule 39: a claim records no tick" schedule.cpp recipes/jobs/tick_ledger.hpp \
  "!record.spec.holder.empty()" "false"
mutant "rule 39: the claim's record is not checked" schedule.cpp recipes/jobs/tick_ledger.hpp \
  "if (!is_later(status_.last, stored_)) {" "if (!status_.last || status_.last == stored_) {"
mutant "rule 39: a leader forgets its own work" schedule.cpp recipes/jobs/tick_ledger.hpp \
  "if (!is_later(status_.last, stored_)) {" "if (true) {"
mutant "rule 39: a clock that falls back repeats ticks" schedule.cpp recipes/jobs/tick_ledger.hpp \
  "tick_after(status_.last->tick);" "tick_after(status_.last->tick > step.wall() ? step.wall() - schedule_.period : status_.last->tick);"
mutant "rule 39: a tick starts early" schedule.cpp recipes/jobs/tick_ledger.hpp \
  "chosen - step.wall(), {}" "chosen - step.wall() - std::chrono::seconds{1}, {}"
mutant "rule 39: a tick waits for the next renewal to start" schedule.cpp recipes/jobs/tick_ledger.hpp \
  "step.wait_until(step.now() + wait)" "step.reached(step.now() + wait)"
mutant "rule 39: a tick waits for the next renewal to be recorded" schedule.cpp recipes/jobs/job_machine.hpp \
  "orders.renew = in_term_ &&" "orders.renew = false &&"
mutant "rule 39: a tick is not recorded after its term" schedule.cpp recipes/jobs/job_machine.hpp \
  "if (!in_term_ && gives_up_at_ != never) {" "if (false) {"
mutant "rule 39: runs overlap" schedule.cpp recipes/jobs/job_machine.hpp \
  "if (!run_ && in_term_" "if ((!run_ || run_->ended != never) && in_term_"
mutant "rule 39: a stop does not let a run finish" schedule.cpp recipes/jobs/job_machine.hpp \
  "drains_since_ + limits_.finish_within" "drains_since_"
mutant "rule 39: a run that was cut short counts as done" schedule.cpp recipes/jobs/tick_ledger.hpp \
  "case RunEnd::cut_short: " "case RunEnd::cut_short: complete(tick, TickOutcome::skipped); "
mutant "rule 39: a failed run is repeated" schedule.cpp recipes/jobs/tick_ledger.hpp \
  "complete(tick, TickOutcome::failed);" ""
mutant "rule 39: a run has no longest time" schedule.cpp recipes/jobs/job_machine.hpp \
  "!run_->told_to_stop && step.wait_until(run_->overdue)" "false"
mutant "rule 39: a run that ignores its stop keeps the Lease" schedule.cpp recipes/jobs/job_machine.hpp \
  "orders.forfeit = in_term_ &&" "orders.forfeit = false &&"
mutant "rule 39: the latest missed tick is skipped" schedule.cpp recipes/jobs/tick_ledger.hpp \
  "return first_unmissed - schedule_.period;" "return first_unmissed;"
mutant "rule 39: every missed tick is run" schedule.cpp recipes/jobs/tick_ledger.hpp \
  "std::max(next, earliest_wanted(step.wall()))" "next"
mutant "rule 42: a waiter never asks for its turn" recipe_run.cpp detail/election/priority_rules.hpp \
  "lost_turns_ >= turns_to_lose ? lost_turns_ : 0" "0"
mutant "rule 42: the longest waiter does not go first" recipe_run.cpp detail/election/priority_rules.hpp \
  "other.instance != 0 && self_.passed_over > other.passed_over" "false"
mutant "rule 34: the end of a term drops the client's guard" sidecar.cpp cli/sidecar/sidecar_machine.hpp \
  "Outputs{Output::send_stopped}" "Outputs{Output::send_stopped, Output::drop_guard}"
mutant "rule 34: any token counts as drained" sidecar.cpp cli/sidecar/sidecar_machine.hpp \
  "token != token_ || " ""
mutant "rule 34: a client that never reads is renewed for" sidecar.cpp cli/sidecar/sidecar_machine.hpp \
  "wait >= longest_unread_" "false"
mutant "rule 34: closing counts as drained" sidecar.cpp cli/sidecar/sidecar_machine.hpp \
  "release_on_close_ ? " "true ? "
mutant "rule 34: a later client's close drops the guard" sidecar.cpp cli/sidecar/sidecar_machine.hpp \
  "return {Output::withdraw};" "return {Output::withdraw, Output::drop_guard};"
mutant "rule 34: a dead client's guard is kept for ever" sidecar.cpp cli/sidecar/sidecar_machine.hpp \
  "return working_ ? Outputs{}" "return true ? Outputs{}"
mutant "rule 35: the usual duration is stated" replica.cpp recipes/deputies/election_deputies.hpp \
  "next.spec.duration = next.mark->duration = timings_.long_duration();" ""
mutant "rule 35: the long duration leaves no room for clocks" replica.cpp recipes/deputies/ride_timings.hpp \
  "std::max(whole," "std::max(whole * 0,"
mutant "rule 35: machines do not count" replica.cpp recipes/deputies/roster.hpp \
  "? 0 : 2)" "? 0 : 0)"
mutant "rule 36: one promise is enough" replica.cpp recipes/deputies/cover.hpp \
  "for (const auto deputy : write.deputies) {" "for (const auto deputy : write.deputies) { if (deputy != write.deputies[0]) break;"
mutant "rule 36: promises carry a term past G" replica.cpp recipes/deputies/cover.hpp \
  "write.sent + timings_.ride_out" "never"
mutant "rule 36: an unanswered write is ignored" replica.cpp recipes/deputies/cover.hpp \
  "deadline = std::min(deadline, until(write, roster));" ""
mutant "rule 36: a promise counts from the latest ping" replica.cpp recipes/deputies/roster.hpp \
  "began_ + Duration{answer.number} - Duration{1}" "peer.pinged"
mutant "rule 36: a silent deputy is kept" replica.cpp recipes/deputies/ride.hpp \
  "best.empty() && !store_answers" "best.empty()"
mutant "rule 36: the last deputy is dropped in an outage" replica.cpp recipes/deputies/ride.hpp \
  "best.empty() && !store_answers" "false"
mutant "rule 37: anybody releases a holder that has deputies" replica.cpp detail/election/short_wait.hpp \
  "since_ != never && newest_->mark.ride_out->deputies.empty()" "since_ != never"
mutant "rule 37: an old copy counts as a renewal" replica.cpp detail/election/short_wait.hpp \
  "if (same_holder ?" "if (same_holder ? true : false ?"
mutant "rule 37: an earlier holder is not waited out" replica.cpp detail/election/holder_expiry.hpp \
  "short_wait_.see(now, after, displaced_until_ <= now);" \
  "displaced_until_ = after && rides_out(*after) ? long_ago : displaced_until_; short_wait_.see(now, after, true);"
mutant "rule 37: a deputy forgets its promise" replica.cpp recipes/deputies/duty.hpp \
  "std::max(renewed_at_, term_->promised_at)" "renewed_at_"
mutant "rule 37: a deputy counts only from its promise" replica.cpp recipes/deputies/duty.hpp \
  "std::max(renewed_at_, term_->promised_at)" "term_->promised_at"
mutant "rule 37: a deputy that was dropped releases" replica.cpp recipes/deputies/duty.hpp \
  "term_ && term_->names_us &&" "term_ &&"
mutant "rule 37: a deputy waits its own L" replica.cpp recipes/deputies/duty.hpp \
  "lease_duration = ping.lease_duration;" "lease_duration = timings_.lease_duration;"
mutant "rule 37: no session is closed early" shards.cpp recipes/shards/session_expiry.hpp \
  "step.wait_until(deputy_.release_at())" "false"
mutant "rule 38: a deputy answers a holder that is cut off alone" replica.cpp recipes/deputies/duty.hpp \
  ".holder_is_cut_off = is_second" ".holder_is_cut_off = false"
mutant "rule 38: a deputy releases after its goodbye" replica.cpp recipes/deputies/duty.hpp \
  "term_->number == 0 || said_goodbye_" "term_->number == 0"
mutant "rule 38: a goodbye is no promise" replica.cpp recipes/deputies/roster.hpp \
  "found->second.gone ? round_at_ :" "false ? round_at_ :"
mutant "rule 31: an outage ends a session that rides out" shards.cpp recipes/shards/session.hpp \
  "deputies_ ? renewed_at_ >=" "false ? renewed_at_ >="
mutant "rule 41: each request dials for itself" overload.cpp http/connection_plan.hpp \
  "step.wait_until(overdue_at(dials, waiter))" "step.wait_until(waiter.since + moment) && dials.size() < 8"
mutant "rule 41: a dial dies with its request" overload.cpp http/connection_plan.hpp \
  "(!kept_ && waiting_.empty())" "step.wait_until(each.since + each.timeout / 5)"

if ((${#names[@]} == 0)); then
  echo "No mutant has \"$only\" in its name." >&2
  exit 2
fi

failures=0
for index in "${!names[@]}"; do
  check_mutant "$index" || failures=$((failures + 1))
done
((failures == 0)) || exit 2
if [[ $build == --check ]]; then
  echo "All ${#names[@]} mutants apply."
  exit 0
fi

objects=$build/tests/simulator/objects.txt
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Compiling takes most of the time, so each core compiles one mutant. The simulator uses all cores by itself.
cores=$(nproc)
for ((first = 0; first < ${#names[@]}; first += cores)); do
  batch=()
  for ((index = first; index < first + cores && index < ${#names[@]}; ++index)); do
    batch+=("$index")
    build_mutant "$index" &
  done
  wait
  for index in "${batch[@]}"; do
    run_mutant "$index" || failures=$((failures + 1))
  done
done
((failures == 0))
