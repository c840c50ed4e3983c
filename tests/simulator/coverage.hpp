#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

// Each fault that can be injected, and each path through the rules that can be seen from outside.
#define LEASEHOLD_SIMULATED_CASES(X)                                          \
  X(request_lost, "fault: request lost")                                      \
  X(reply_lost, "fault: reply lost")                                          \
  X(message_delayed, "fault: request or reply delayed")                       \
  X(applied_after_timeout, "fault: write applied after its time-out")         \
  X(error_reply, "fault: 401, 403 or 5xx")                                    \
  X(error_after_apply, "fault: 5xx for a request that was applied")           \
  X(throttled, "fault: 429 with Retry-After")                                 \
  X(link_refusing, "fault: connections refused")                              \
  X(link_cut, "fault: partition")                                             \
  X(link_deaf, "fault: one-way partition")                                    \
  X(link_slow, "fault: slow server")                                          \
  X(link_forgotten, "fault: open connections go silent")                      \
  X(bad_server, "fault: open connections lead to a bad server")               \
  X(watch_stalled, "fault: watch stalls")                                     \
  X(watch_lagged, "fault: watch lags")                                        \
  X(watch_replayed, "fault: watch replays")                                   \
  X(watch_expired, "fault: watch expires")                                    \
  X(paused, "fault: pause")                                                   \
  X(crashed, "fault: crash")                                                  \
  X(stopped, "fault: stop")                                                   \
  X(restarted, "fault: restart")                                              \
  X(twin, "fault: twins")                                                     \
  X(clock_rates, "fault: clock rates differ")                                 \
  X(wall_jump, "fault: wall clock jumps")                                     \
  X(slow_drain, "fault: slow drain")                                          \
  X(annotated, "fault: operator annotates")                                   \
  X(edited, "fault: operator edits the spec or the mark")                     \
  X(emptied, "fault: operator empties")                                       \
  X(overwritten, "fault: operator names another holder")                      \
  X(old_copy, "fault: operator puts back an old copy")                        \
  X(deleted, "fault: operator deletes")                                       \
  X(recreated, "fault: operator re-creates")                                  \
  X(restored, "fault: store restored from a backup")                          \
  X(client_go_led, "fault: client-go leads")                                  \
  X(deposed_release, "fault: deposed client-go releases")                     \
  X(priority_changed, "fault: priority changes")                              \
  X(step_down_called, "fault: application steps down")                        \
  X(withdrew, "fault: application withdraws")                                 \
  X(step_down_asked, "fault: operator asks for a step-down")                  \
  X(candidate_deleted, "fault: operator deletes a candidate")                 \
  X(server_clock_jump, "fault: the server's clock jumps ahead")               \
  X(granted_under_leader, "fault: the server grants under a valid term")      \
  X(stale_answer, "rule 1: answer out of order")                              \
  X(create_race_lost, "rule 1: race to create lost")                          \
  X(acknowledged_by_watch, "rule 2: write acknowledged by a watch or read")   \
  X(deadline_passed, "rule 2: term ended by its deadline")                    \
  X(late_claim_released, "rule 2: late claim given back")                     \
  X(twin_noticed, "rule 3: twin noticed")                                     \
  X(own_record_retaken, "rule 3: own record taken afresh")                    \
  X(term_started, "rule 4: token issued")                                     \
  X(renewed_after_conflict, "rule 5: term survives a conflict")               \
  X(term_taken_away, "rule 5: term ended by a change or deletion")            \
  X(stamp_ahead_of_wall, "rule 6: renewTime rises against the wall clock")    \
  X(polling, "rule 7: polling")                                               \
  X(taken_at_expiry, "rule 8: taken at expiry")                               \
  X(taken_after_release, "rule 9: taken after a release")                     \
  X(tampering_waited_out, "rule 9: deletion or emptying waited out")          \
  X(retaken_by_leader, "rule 9: taken back by its leader")                    \
  X(fresh_read, "rule 11: read resent on a fresh connection")                 \
  X(watch_replaced, "rule 10: watch replaced")                                \
  X(write_resent, "rule 11: write resent on a fresh connection")              \
  X(request_dropped, "rule 11: request dropped")                              \
  X(outage_survived, "rule 11: longest allowed outage survived")              \
  X(trouble_cleared, "rule 12: trouble reported and cleared")                 \
  X(released, "rule 13: released")                                            \
  X(renewed_while_draining, "rule 13: renewed while draining")                \
  X(renewed_while_closing, "rule 13: renewed until the term has closed")      \
  X(drain_timed_out, "rule 13: drain timed out")                              \
  X(claim_released_on_stop, "rule 13: claim in flight released")              \
  X(release_given_up, "rule 13: release given up")                            \
  X(successor_named, "rule 15: follower names itself")                        \
  X(successor_withdrawn, "rule 15: follower withdraws")                       \
  X(yielded, "rules 15 and 17: holder yields")                                \
  X(successor_led, "rule 16: named successor takes its turn")                 \
  X(successor_passed_over, "rule 16: named successor is passed over")         \
  X(settled_by_priority, "rule 16: settles on the highest priority")          \
  X(ping_answered, "rule 17: ping answered")                                  \
  X(expired_name_released, "rule 17: Lease in our name given back")           \
  X(fell_back, "rule 17: fall-back, or no election")                          \
  X(settled_by_version, "rule 17: settles on the oldest version")             \
  X(grant_claimed, "rule 18: grant claimed")                                  \
  X(grant_kept, "rule 18: grant kept waiting")                                \
  X(candidate_withdrawn, "rule 19: candidate withdrawn")                      \
  X(heartbeat_lapsed, "rule 20: heartbeat lapses")                            \
  X(heartbeat_recreated, "rule 20: heartbeat creates its Lease again")        \
  X(member_left, "rule 21: member leaves")                                    \
  X(member_expired, "rule 21: member expires")                                \
  X(group_unknown, "rule 22: group is unknown")                               \
  X(table_damaged, "fault: table deleted, replaced or edited")                \
  X(old_table, "fault: old table put back")                                   \
  X(session_damaged, "fault: session deleted, edited or unlabelled")          \
  X(group_deleted, "fault: table and sessions deleted")                       \
  X(empty_list, "fault: lists come back empty")                               \
  X(shard_watchdog, "fault: a shard's watchdog expires")                      \
  X(shard_given_up, "fault: a shard is given up")                             \
  X(member_withdrew, "fault: a member withdraws, or is drained")              \
  X(hints_damaged, "fault: the placement note is lost, or stale")             \
  X(crash_loop, "fault: a member keeps crashing")                             \
  X(work_fails, "fault: a member's work keeps failing")                       \
  X(session_lapsed, "rule 27: session lapses")                                \
  X(other_count, "rule 28: member with another count waits")                  \
  X(shard_moved, "rule 30: shard drained and given away")                     \
  X(shard_drain_timed_out, "rule 30: shard's drain timed out")                \
  X(session_closed, "rule 30: expired session closed")                        \
  X(fewest_moves, "shards: a join and a leave move the fewest")               \
  X(admitted, "shards: a doorkeeper admits a newcomer")                       \
  X(shards_returned, "shards: they return to the name that had them")         \
  X(elector_destroyed, "fault: elector destroyed under its work")             \
  X(file_misleads, "fault: a live instance's file looks free")                \
  X(witness_released, "rule 25: released by a witness")                       \
  X(witness_saw_late_write, "rule 25: the dead instance's write landed late") \
  X(witness_was_prompt, "rule 25: released within a few round trips")         \
  X(slot_taken, "rule 32: slot taken")                                        \
  X(spare_slot_released, "rule 32: late claim of a second slot released")     \
  X(other_slot_count, "rule 32: another number of slots noticed")             \
  X(done_key_skipped, "rule 33: a term finds its key done")                   \
  X(unrecorded_key_repeated, "rule 33: success not recorded, job run again")  \
  X(schedule_clock_wrong, "rule 39: a replica's time of day is wrong")        \
  X(missed_tick_run, "rule 39: a missed tick is run")                         \
  X(run_cut_short, "rule 39: a run is cut short")                             \
  X(run_timed_out, "rule 39: a run passes its longest time")                  \
  X(unrecorded_tick_repeated, "rule 39: tick not recorded, and run again")    \
  X(passed_over, "rule 42: a waiter loses three turns")                       \
  X(client_given_term, "rule 34: term lent to a client")                      \
  X(client_left_work, "rule 34: a dead client's deadline is waited out")      \
  X(client_stopped_reading, "rule 34: renewals stop for an unread line")      \
  X(peers_cut, "fault: replicas cannot reach each other")                     \
  X(peers_cut_one_way, "fault: one replica cannot reach another")             \
  X(datagram_replayed, "fault: datagram replayed")                            \
  X(deputy_named, "rule 35: deputy named")                                    \
  X(led_on_promises, "rule 36: a term lasts on promises alone")               \
  X(outage_ridden, "rule 36: outage ridden out")                              \
  X(calm_renewals, "rule 36: renewals are rare while deputies answer")        \
  X(deputy_dropped, "rule 36: deputy dropped, and the term kept")             \
  X(released_by_anybody, "rule 37: a holder with no deputy is released")      \
  X(released_by_deputy, "rule 37: released by a deputy")                      \
  X(lost_leader_replaced, "rule 37: lost leader replaced after L")            \
  X(cut_off_leader_replaced, "rule 38: a leader cut off alone is replaced")   \
  X(goodbye, "rule 38: goodbye")                                              \
  X(shards_rode_out, "shards: an outage moves none")                          \
  X(slow_replies_survived, "rule 41: slow replies cost few connections")      \
  X(blip_survived, "rule 41: a loaded server's blip costs no term")           \
  X(overload_recovered, "rule 41: an overloaded server recovers")             \
  X(collected, "rule 23: Lease collected")

namespace simulator {

#define LEASEHOLD_ENUMERATOR(name, text) name,
#define LEASEHOLD_TEXT(name, text) std::string_view{text},
enum class Case : std::uint8_t { LEASEHOLD_SIMULATED_CASES(LEASEHOLD_ENUMERATOR) };
inline constexpr std::array case_names{LEASEHOLD_SIMULATED_CASES(LEASEHOLD_TEXT)};
#undef LEASEHOLD_ENUMERATOR
#undef LEASEHOLD_TEXT

/// How often each case was reached.
using Coverage = std::array<std::uint64_t, case_names.size()>;

/// What goes on while the served share of a group's shards is measured.
enum class Story : std::uint8_t {
  all_faults,
  quick_crash_loop,
  slow_crash_loop,
  failing_member,
  outage,
  rolling_restart
};
inline constexpr std::array story_names{"every kind of fault at once",
                                        "a member crashes soon after each start",
                                        "a member crashes after 1 to 4 L",
                                        "the work fails",
                                        "all lose the store",
                                        "the members restart in turn"};

/// By story: the shards that were served and all shards, summed over each look.
using Service = std::array<std::array<std::uint64_t, 2>, story_names.size()>;

}  // namespace simulator
