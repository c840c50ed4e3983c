#pragma once

#include "contest.hpp"

#include <algorithm>
#include <csignal>
#include <list>
#include <map>
#include <string>
#include <vector>

namespace test {

/// `leasehold shards` processes that share one group.
class ShardProcesses {
 public:
  struct Member {
    Member(std::string name, const Words& command, const Words& environment)
        : identity{std::move(name)}, process{command, environment} {}

    /// As it has said, so none once it has been frozen.
    [[nodiscard]] std::size_t owned() const {
      const auto out = process.out();
      return frozen ? 0 : occurrences(out, "started_shard") - occurrences(out, "stopped_shard");
    }

    /// Its terms so far count as over, though it cannot say so.
    void freeze(int signal_number) {
      process.signal(signal_number);
      frozen = true;
      frozen_at = std::chrono::steady_clock::now();
    }

    void thaw() {
      process.signal(SIGCONT);
      frozen = false;
    }

    std::string identity;
    Process process;
    bool frozen = false;
    Moment frozen_at = Moment::min();
  };

  ShardProcesses(std::size_t count, Words flags, Words environment = {})
      : count_{count}, flags_{std::move(flags)}, environment_{std::move(environment)} {}

  Member& join(const Words& flags = {}, const std::string& program = LEASEHOLD_COMMAND) {
    const auto named = std::ranges::find(flags, "--id");
    const auto identity = named != flags.end() ? named[1] : "member-" + std::to_string(members_.size());
    const Words command{program, "shards", "--output=json", "--id", identity, "--count", std::to_string(count_)};
    return members_.emplace_back(identity, command + flags_ + flags, environment_);
  }

  std::list<Member>& members() { return members_; }

  /// Whether just `size` members own shards, all of them, in shares that differ by at most one.
  [[nodiscard]] bool is_spread_over(std::size_t size) const {
    std::size_t total = 0;
    std::size_t owners = 0;
    for (const Member& member : members_) {
      const auto owned = member.owned();
      total += owned;
      owners += owned == count_ / size || owned == (count_ + size - 1) / size ? 1 : 0;
    }
    return total == count_ && owners == size;
  }

  /// Each shard's terms, in the order of their starts.
  [[nodiscard]] std::map<std::size_t, std::vector<Contender::Term>> terms() const {
    std::map<std::size_t, std::vector<Contender::Term>> all;
    for (const Member& member : members_) {
      for (const Json& event : events_in(member.process.out())) {
        if (!event.contains("shard")) {
          continue;
        }
        const Moment at{std::chrono::nanoseconds{event["monotonic_ns"].get<std::int64_t>()}};
        auto& own = all[event["shard"].get<std::size_t>()];
        if (event["event"] == "started_shard") {
          own.push_back(
              {at, at < member.frozen_at ? member.frozen_at : Moment::max(), event["token"].get<std::uint64_t>()});
        } else {
          own.back().end = std::min(own.back().end, at);
        }
      }
    }
    for (auto& [shard, own] : all) {
      std::ranges::sort(own, {}, &Contender::Term::start);
    }
    return all;
  }

  /// How many terms overlapped the one before, or had no higher token.
  [[nodiscard]] std::size_t violations() const {
    std::size_t found = 0;
    for (const auto& [shard, own] : terms()) {
      for (std::size_t index = 1; index < own.size(); ++index) {
        found += own[index].start < own[index - 1].end || own[index].token <= own[index - 1].token ? 1U : 0U;
      }
    }
    return found;
  }

 private:
  std::size_t count_;
  Words flags_;
  Words environment_;
  std::list<Member> members_;
};

}  // namespace test
