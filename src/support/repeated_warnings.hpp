#pragma once

#include <leasehold/core/text.hpp>
#include <leasehold/log.hpp>

#include "support/quiet_thread.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace leasehold::detail {

/// Passes a warning about a Lease on once, and then only says now and then how often it has come again, and for how
/// many Leases. Warnings that differ only in their numbers and fields are the same. Safe from any thread.
class RepeatedWarnings {
 public:
  using Time = std::chrono::steady_clock;
  using Write = std::function<void(const LogEntry&)>;

  /// `write` must not block, and may be called on any thread.
  explicit RepeatedWarnings(Write write) : state_{std::make_shared<State>(std::move(write))} {}

  void submit(const LogEntry& entry, Time::time_point now = Time::now()) {
    if (entry.level != LogLevel::warning || field_of(entry, "lease").empty() || !count(entry, now)) {
      state_->write(entry);
    }
  }

  /// Reports the counts that are due by `now`, or by default all.
  void report(Time::time_point now = Time::time_point::max()) { state_->report(now); }

 private:
  static constexpr std::chrono::seconds first_pause{5};
  static constexpr std::chrono::seconds longest_pause{80};
  static constexpr std::size_t most_kinds = 256;

  struct Kind {
    std::string first_lease{};
    Time::time_point due{};
    Time::duration pause = first_pause;
    std::size_t repeats = 0;
    std::set<std::string> leases{};
    std::string last_message{};
    Time::time_point last_seen{};
  };

  struct State {
    explicit State(Write to) : write{std::move(to)} {}

    void report(Time::time_point now) {
      // In the order in which each last came, so that the last line tells whether a trouble has cleared.
      std::multimap<Time::time_point, std::string> lines;
      std::unique_lock lock{mutex};
      std::erase_if(kinds, [&](const auto& each) { return each.second.repeats == 0 && each.second.due <= now; });
      for (auto& [key, kind] : kinds) {
        if (kind.due <= now) {
          const auto leases = std::exchange(kind.leases, {});
          lines.emplace(kind.last_seen,
                        "repeated " + std::to_string(kind.repeats) + (kind.repeats == 1 ? " time" : " times") +
                            ", for " +
                            (leases.size() > 1 ? std::to_string(leases.size()) + " Leases" : *leases.begin()) + ": " +
                            kind.last_message);
          kind.repeats = 0;
          kind.pause = std::min<Time::duration>(4 * kind.pause, longest_pause);
          kind.due += kind.pause;
        }
      }
      lock.unlock();
      for (const auto& [time, line] : lines) {
        write({LogLevel::warning, line, {}});
      }
    }

    /// Runs for as long as there is a count to report.
    void report_in_time() {
      for (bool more = true; more;) {
        std::this_thread::sleep_for(std::chrono::seconds{1});
        report(Time::now());
        const std::scoped_lock lock{mutex};
        more = reporting = std::ranges::any_of(kinds, [](const auto& each) { return each.second.repeats > 0; });
      }
    }

    const Write write;
    std::mutex mutex;
    std::map<std::string, Kind> kinds;
    bool reporting = false;
  };

  static std::string field_of(const LogEntry& entry, std::string_view key) {
    const auto found = std::ranges::find(entry.fields, key, &LogField::key);
    return found == entry.fields.end() ? "" : std::string{found->value};
  }

  /// Without its numbers, their units, and the word that may name the Lease. Quoted text may be the server's own cause.
  static std::string kind_of(std::string_view message, const std::string& lease) {
    const auto own_name = quote(lease.substr(lease.rfind('/') + 1));
    std::string kind;
    while (!message.empty()) {
      if (message.starts_with(own_name)) {
        message.remove_prefix(own_name.size());
      } else if (take_span(message, "0123456789").empty()) {
        kind += message.front();
        message.remove_prefix(1);
      } else {
        take_span(message, "0123456789.numsh");
      }
    }
    return kind;
  }

  /// Returns whether it is a repeat, and so has been counted.
  bool count(const LogEntry& entry, Time::time_point now) {
    const auto lease = field_of(entry, "lease");
    const std::scoped_lock lock{state_->mutex};
    auto& kinds = state_->kinds;
    std::erase_if(kinds, [&](const auto& each) { return each.second.repeats == 0 && each.second.due <= now; });
    if (kinds.size() == most_kinds) {
      return false;
    }
    const auto [at, first] = kinds.try_emplace(kind_of(entry.message, lease), Kind{lease, now + first_pause});
    Kind& kind = at->second;
    // Each term of a Lease is worth its own account.
    if (first || (kind.first_lease == lease && !field_of(entry, "cause").empty()) || !start_reporting()) {
      return false;
    }
    ++kind.repeats;
    kind.leases.insert(lease);
    kind.last_message = entry.message;
    kind.last_seen = now;
    return true;
  }

  bool start_reporting() try {
    if (!state_->reporting) {
      start_quiet_thread([state = state_] { state->report_in_time(); }).detach();
    }
    state_->reporting = true;
    return true;
  } catch (const std::system_error&) {
    return false;
  }

  std::shared_ptr<State> state_;
};

}  // namespace leasehold::detail
