#!/usr/bin/env bash
# Shows that the simulator can fail: breaks one rule at a time, in a copy of the headers, and finds a seed that notices.
# Usage: mutate.sh BUILD_FOLDER [PART_OF_A_NAME]
set -euo pipefail

here=$(dirname "$0")
objects=$1/tests/simulator/CMakeFiles/simulator.dir
only=${2:-}
seeds=100000
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
survivors=0

# Usage: mutant NAME HEADER TEXT REPLACEMENT
mutant() {
  local header=$scratch/include/leasehold/core/$2 driver=replica.cpp text verdict others
  [[ $1 == *"$only"* ]] || return 0
  cp -r "$here/../../include" "$scratch/"
  text=$(<"$header")
  if [[ $text != *"$3"* ]]; then
    echo "$1: $2 no longer holds the text to replace. Bring $0 up to date." >&2
    exit 2
  fi
  printf '%s\n' "${text/"$3"/"$4"}" >"$header"
  # Only these two include a state machine. The mutated one comes first, so that the linker keeps its inline functions.
  [[ $1 == "rule 2"[0-9]* ]] && driver=group.cpp
  mapfile -t others < <(find "$objects" -name '*.o' ! -name "$driver.o")
  c++ -std=c++20 -O1 -w -I"$scratch/include" "$here/$driver" "${others[@]}" -pthread -o "$scratch/simulator"
  verdict=$("$scratch/simulator" "$seeds" 2>/dev/null | grep '^seed ' || true)
  [[ -n $verdict ]] || survivors=$((survivors + 1))
  printf '%-60s %s\n' "$1" "${verdict:-SURVIVED $seeds seeds}"
}

mutant "rule 1: an older version is believed" detail/common/latest_record.hpp \
  "version <= newest_ && !asked_since" "false"
mutant "rule 1: versions are never believed to fall" detail/common/latest_record.hpp \
  "version <= newest_ && !asked_since" "version <= newest_ && (version != 0 || !asked_since)"
mutant "rule 2: the deadline is counted from the reply" detail/election/election_machine.hpp \
  "deadline = attempt.sent +" "deadline = step.now() +"
mutant "rule 2: a late acknowledgement revives the term" election.hpp \
  "machine_.lifecycle().lapse_if_due(step);" "input(step); machine_.lifecycle().lapse_if_due(step);"
mutant "rule 2: a late claim starts a term" detail/election/election_machine.hpp \
  "claimed_too_late_ = step.now() >= deadline;" "claimed_too_late_ = false;"
mutant "rule 3: identity counts without the mark" detail/common/own_writes.hpp \
  "owned_renew_time_ = ours ?" "owned_renew_time_ = after && after->spec.holder == identity_ ?"
mutant "rule 3: the mark counts without the renewTime" detail/common/own_writes.hpp \
  "result.our_words = attempt != attempts_.end() ||" "result.our_words = (after->mark && after->mark->instance == instance_) ||"
mutant "rule 4: the token is the count of transitions" detail/election/election_machine.hpp \
  "start(step, record()->version," "start(step, 1U + record()->spec.transitions.value_or(0),"
mutant "rule 5: a leader outlives the loss of its record" detail/election/election_machine.hpp \
  "lifecycle_.lose(step, record() ? StopReason::lease_changed : StopReason::lease_deleted);" ""
mutant "rule 6: no second to spare for client-go" detail/common/own_writes.hpp \
  "renew_deadline + std::chrono::seconds{1}" "renew_deadline"
mutant "rule 6: renewTime stands still after a step back" detail/common/own_writes.hpp \
  "microseconds{1}, std::chrono::seconds{1})" "microseconds{1}, microseconds{1})"
mutant "rule 8: our own duration stands for the holder's" detail/election/holder_expiry.hpp \
  "return has_live_mark(record) ?" "return own_duration_; return has_live_mark(record) ?"
mutant "rule 8: the mark's duration is ignored" detail/election/holder_expiry.hpp \
  "return has_live_mark(record) ?" "return false ?"
mutant "rule 9: no wait after a deletion" detail/election/holder_expiry.hpp \
  "const bool vacated =" "const bool vacated = !after ? true :"
mutant "rule 9: any empty holder is a release" detail/election/holder_expiry.hpp \
  "return after.spec.duration == std::chrono::seconds{1} &&" "return true ||"
mutant "rule 9: a release counts with the mark left on" detail/election/holder_expiry.hpp \
  "(!after.mark || mark_was_dead)" "true"
mutant "rule 9: the wait counts from the last renewal seen" detail/election/holder_expiry.hpp \
  "std::max(expires_, now + longest_duration(before, after))" "expires_"
mutant "rule 9: an overwritten holder is forgotten" detail/election/holder_expiry.hpp \
  "if (!before || !is_held(before)) {" "if (true) {"
mutant "rule 9: an empty Lease with a live mark is free at first" detail/election/holder_expiry.hpp \
  "&& !has_live_mark(*after));" ");"
mutant "rule 10: a silent watch is never checked" detail/common/watcher.hpp \
  "(is_live() ? tolerated_silence :" "(is_live() ? 1000 * tolerated_silence :"
mutant "rule 11: a resend uses the same connection" detail/common/object_sync.hpp \
  "delivery{timeout_, writes_.wants_fresh_connection()," "delivery{timeout_, false,"
mutant "rule 11: resends keep their pace near the deadline" detail/common/retry_schedule.hpp \
  "sent_ + period_ / 4, sent_ + period_" "sent_ + period_, sent_ + period_"
mutant "rule 11: a leader backs off like a follower" detail/common/retry_schedule.hpp \
  "needed_by == never ? period_ : period_ / 4" "period_"
mutant "rule 11: failures are retried with no pause" detail/common/retry_schedule.hpp \
  "if (failures_ == 0) {" "if (true) {"
mutant "rule 13: release before the drain" detail/election/term_lifecycle.hpp \
  "step.emit(Drain{});" "end(step, StopReason::released);"
mutant "rule 13: release or claim before the term has closed" detail/election/term_lifecycle.hpp \
  "phase_ = Phase::closing;" "phase_ = Phase::following;"
mutant "rule 15: the holder yields to an equal" detail/election/priority_rules.hpp \
  "record.successor->priority > priority" "record.successor->priority >= priority"
mutant "rule 16: nobody holds back for the successor" detail/election/priority_rules.hpp \
  "= another_is_named ?" "= false ?"
mutant "rule 17: the holder ignores preferredHolder" detail/election/coordination.hpp \
  "return preferred &&" "return false &&"
mutant "rule 17: equal candidates stay tied" detail/election/candidacy.hpp \
  "record() && ranked_by_age_ ?" "false ?"
mutant "rule 12: a bad server keeps its connection" detail/common/retry_schedule.hpp \
  "return failure.code != Errc::conflict && failure.code != Errc::watch_ended;" "return failure.code == Errc::server_error;"
mutant "rule 18: a grant is claimed at once" detail/election/election_machine.hpp \
  "if (granted && !step.reached(expiry_.free_at())) {" "if (false) {"
mutant "rule 18: a mark under a grant is ignored" detail/election/holder_expiry.hpp \
  "if (is_held(after) && !after->spec.acquire_time &&" "if (false &&"
mutant "rule 20: a stop leaves the Lease behind" detail/heartbeat/heartbeat_machine.hpp \
  "(!own_writes_.owns() && !own_writes_.unsettled_claim())" "true"
mutant "rule 21: a failed check counts as an expiry" detail/membership/membership_machine.hpp \
  "if (snapshot != nullptr && snapshot->record &&" "if (snapshot == nullptr || snapshot->record &&"
mutant "rule 21: a list forgets nobody" detail/membership/member_table.hpp \
  "if (entry.round != round_) {" "if (false) {"
mutant "rule 22: the group is never unknown" detail/membership/membership_machine.hpp \
  "if (step.reached(heard_ + timings_.renew_deadline)) {" "if (false) {"
mutant "rule 23: a Lease is collected with no precondition" detail/membership/membership_machine.hpp \
  "{entry.uid, entry.version}" "{}"

((survivors == 0))
