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

mutant "rule 1: an older version is believed" detail/view.hpp \
  "version <= newest_ && !asked_since" "false"
mutant "rule 1: versions are never believed to fall" detail/view.hpp \
  "version <= newest_ && !asked_since" "version <= newest_ && (version != 0 || !asked_since)"
mutant "rule 2: the deadline is counted from the reply" detail/contender.hpp \
  "deadline = attempt.sent +" "deadline = step.now() +"
mutant "rule 2: a late acknowledgement revives the term" election.hpp \
  "contender_.tenure().lapse_if_due(step);" "input(step); contender_.tenure().lapse_if_due(step);"
mutant "rule 2: a late claim starts a term" detail/contender.hpp \
  "claimed_too_late_ = step.now() >= deadline;" "claimed_too_late_ = false;"
mutant "rule 3: identity counts without the mark" detail/author.hpp \
  "owned_renew_time_ = ours ?" "owned_renew_time_ = after && after->spec.holder == identity_ ?"
mutant "rule 3: the mark counts without the renewTime" detail/author.hpp \
  "result.our_words = attempt != attempts_.end() ||" "result.our_words = (after->mark && after->mark->instance == instance_) ||"
mutant "rule 4: the token is the count of transitions" detail/contender.hpp \
  "start(step, record()->version," "start(step, 1U + record()->spec.transitions.value_or(0),"
mutant "rule 5: a leader outlives the loss of its record" detail/contender.hpp \
  "tenure_.lose(step, record() ? StopReason::lease_changed : StopReason::lease_deleted);" ""
mutant "rule 6: no second to spare for client-go" detail/author.hpp \
  "renew_deadline + std::chrono::seconds{1}" "renew_deadline"
mutant "rule 6: renewTime stands still after a step back" detail/author.hpp \
  "microseconds{1}, std::chrono::seconds{1})" "microseconds{1}, microseconds{1})"
mutant "rule 8: our own duration stands for the holder's" detail/vacancy.hpp \
  "return has_live_mark(record) ?" "return own_duration_; return has_live_mark(record) ?"
mutant "rule 8: the mark's duration is ignored" detail/vacancy.hpp \
  "return has_live_mark(record) ?" "return false ?"
mutant "rule 9: no wait after a deletion" detail/vacancy.hpp \
  "const bool vacated =" "const bool vacated = !after ? true :"
mutant "rule 9: any empty holder is a release" detail/vacancy.hpp \
  "return after.spec.duration == std::chrono::seconds{1} &&" "return true ||"
mutant "rule 9: a release counts with the mark left on" detail/vacancy.hpp \
  "(!after.mark || mark_was_dead)" "true"
mutant "rule 9: the wait counts from the last renewal seen" detail/vacancy.hpp \
  "std::max(expires_, now + longest_duration(before, after))" "expires_"
mutant "rule 9: an overwritten holder is forgotten" detail/vacancy.hpp \
  "if (!before || !is_held(before)) {" "if (true) {"
mutant "rule 9: an empty Lease with a live mark is free at first" detail/vacancy.hpp \
  "&& !has_live_mark(*after));" ");"
mutant "rule 10: a silent watch is never checked" detail/watcher.hpp \
  "(is_live() ? tolerated_silence :" "(is_live() ? 1000 * tolerated_silence :"
mutant "rule 11: a resend uses the same connection" detail/channel.hpp \
  "delivery{timeout_, writes_.wants_fresh_connection()," "delivery{timeout_, false,"
mutant "rule 11: resends keep their pace near the deadline" detail/pacer.hpp \
  "sent_ + period_ / 4, sent_ + period_" "sent_ + period_, sent_ + period_"
mutant "rule 11: a leader backs off like a follower" detail/pacer.hpp \
  "needed_by == never ? period_ : period_ / 4" "period_"
mutant "rule 11: failures are retried with no pause" detail/pacer.hpp \
  "if (failures_ == 0) {" "if (true) {"
mutant "rule 13: release before the drain" detail/tenure.hpp \
  "step.emit(Drain{});" "end(step, StopReason::released);"
mutant "rule 13: release or claim before the term has closed" detail/tenure.hpp \
  "phase_ = Phase::closing;" "phase_ = Phase::following;"
mutant "rule 15: the holder yields to an equal" detail/succession.hpp \
  "record.successor->priority > priority" "record.successor->priority >= priority"
mutant "rule 16: nobody holds back for the successor" detail/succession.hpp \
  "= another_is_named ?" "= false ?"
mutant "rule 17: the holder ignores preferredHolder" detail/coordination.hpp \
  "return preferred &&" "return false &&"
mutant "rule 17: equal candidates stay tied" detail/candidacy.hpp \
  "record() && ranked_by_age_ ?" "false ?"
mutant "rule 12: a bad server keeps its connection" detail/pacer.hpp \
  "return failure.code != Errc::conflict && failure.code != Errc::watch_ended;" "return failure.code == Errc::server_error;"
mutant "rule 18: a grant is claimed at once" detail/contender.hpp \
  "if (granted && !step.reached(vacancy_.free_at())) {" "if (false) {"
mutant "rule 18: a mark under a grant is ignored" detail/vacancy.hpp \
  "if (is_held(after) && !after->spec.acquire_time &&" "if (false &&"
mutant "rule 20: a stop leaves the Lease behind" detail/pulse.hpp \
  "(!author_.owns() && !author_.unsettled_claim())" "true"
mutant "rule 21: a failed check counts as an expiry" detail/roster.hpp \
  "if (snapshot != nullptr && snapshot->record &&" "if (snapshot == nullptr || snapshot->record &&"
mutant "rule 21: a list forgets nobody" detail/register.hpp \
  "if (entry.round != round_) {" "if (false) {"
mutant "rule 22: the group is never unknown" detail/roster.hpp \
  "if (step.reached(heard_ + timings_.renew_deadline)) {" "if (false) {"
mutant "rule 23: a Lease is collected with no precondition" detail/roster.hpp \
  "{entry.uid, entry.version}" "{}"

((survivors == 0))
