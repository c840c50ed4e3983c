#pragma once

#include <leasehold/core/election.hpp>

#include "action_log.hpp"
#include "catch.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace test {

namespace core = leasehold::core;
using leasehold::Errc;
using leasehold::StopReason;

/// A Lease that somebody else holds, as client-go writes it.
inline core::Record held_by(const std::string& holder, core::Version version, std::chrono::seconds duration = 15s) {
  return {.uid = "uid",
          .version = version,
          .spec = {holder, duration, core::WallTime{1s}, core::WallTime{std::chrono::seconds{version}}, 3}};
}

/// The same, as leasehold writes it.
inline core::Record marked(core::Record record, std::uint64_t instance = 77) {
  record.mark = {instance, record.spec.duration.value_or(0s), record.spec.acquire_time.value_or(core::WallTime{})};
  return record;
}

inline core::Record released(core::Version version) { return held_by("", version, 1s); }

/// What a write becomes in the store.
inline core::Record stored(const core::Write& write, core::Version version) {
  auto record = write.record;
  record.uid = record.uid.empty() ? "uid" : record.uid;
  record.version = version;
  return record;
}

/// One replica, "me", on a clock that the test owns. The timings are 15/10/2 s unless given.
class Story : public ActionLog<core::Action> {
 public:
  explicit Story(core::Settings settings = {}) : election_{named(std::move(settings))} { at(0s); }

  /// Lets time pass, with a tick whenever one is due.
  Story& at(Time time) {
    while (election_.wake_at() <= core::Instant{time}) {
      now_ = std::max(core::Instant{now_}, election_.wake_at()).time_since_epoch();
      record(election_.tick(now()));
    }
    return wakes_at(time);
  }

  /// Lets time pass as it does for a paused process.
  Story& wakes_at(Time time) {
    now_ = time;
    return *this;
  }

  void step_wall_clock(Time by) { wall_offset_ += by; }

  Story& hears(core::RequestId id, core::Reply reply) {
    return record(election_.on_reply(now(), id, std::move(reply)));
  }
  Story& hears(core::RequestId id, const core::Record& lease) { return hears(id, core::Snapshot{lease}); }
  Story& hears(core::RequestId id, Errc code) { return hears(id, core::Failure{code, "it failed"}); }

  /// Through the newest watch.
  Story& sees(const core::Record& lease) { return hears(last<core::Watch>().id, lease); }
  Story& sees_no_lease(core::Version at) { return hears(last<core::Watch>().id, core::Snapshot{.missing_at = at}); }

  /// Accepts the newest write, and returns what is stored. The watch delivers it too.
  core::Record accepts(core::Version version) {
    auto lease = stored(last<core::Write>(), version);
    hears(last<core::Write>().id, lease).sees(lease);
    return lease;
  }

  /// Creates the Lease at this moment, as version 10.
  core::Record leads() { return sees_no_lease(1).accepts(10); }

  Story& sees_candidate(const std::optional<core::CandidateRecord>& candidate, core::Version missing_at = 1) {
    return hears_of_candidate(last<core::WatchCandidate>().id, core::CandidateSnapshot{candidate, missing_at});
  }

  Story& accepts_candidate(core::Version version) {
    auto write = last<core::WriteCandidate>();
    write.record.uid = "c";
    write.record.version = version;
    return hears_of_candidate(write.id, core::CandidateSnapshot{write.record});
  }

  Story& deletes_candidate() { return hears_of_candidate(last<core::DeleteCandidate>().id, core::CandidateSnapshot{}); }
  Story& candidate_fails(const core::Failure& failure) {
    return hears_of_candidate(last<core::WatchCandidate>().id, failure);
  }

  Story& steps_down(const std::string& heir) { return record(election_.step_down(now(), heir)); }
  Story& sets_priority(std::int32_t priority) { return record(election_.set_priority(now(), priority)); }
  Story& withdraws() { return record(election_.withdraw(now())); }
  Story& stops() { return record(election_.stop(now())); }
  Story& drains() { return record(election_.on_drained(now())); }
  Story& closes() { return record(election_.on_term_closed(now())); }

  [[nodiscard]] bool leading() const { return count<core::StartTerm>() > count<core::EndTerm>(); }

  /// When it next writes, if nothing more is heard.
  Time next_write() {
    const auto before = count<core::Write>();
    while (count<core::Write>() == before && election_.wake_at() < core::Instant{24h}) {
      at(election_.wake_at().time_since_epoch());
    }
    return count<core::Write>() == before ? Time::max() : now_;
  }

 private:
  static core::Settings named(core::Settings settings) {
    settings.identity = "me";
    return settings;
  }

  Story& hears_of_candidate(core::RequestId id, core::CandidateReply reply) {
    return record(election_.on_candidate_reply(now(), id, std::move(reply)));
  }

  [[nodiscard]] core::Now now() const {
    return {core::Instant{now_}, core::WallTime{std::chrono::floor<std::chrono::microseconds>(wall_offset_ + now_)}};
  }

  Story& record(const core::Actions& actions) {
    append(now_, actions);
    return *this;
  }

  core::Election election_;
  Time now_{};
  Time wall_offset_ = 1000h;
};

}  // namespace test
