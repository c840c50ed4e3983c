#pragma once

#include <leasehold/elector.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "catch.hpp"

#include <map>
#include <string>
#include <vector>

namespace test {

using Identities = std::vector<std::string>;

inline constexpr leasehold::Timings quick_timings{2s, 1500ms, 250ms};

/// Electors on the Lease "x", in virtual time. It fails the test if a term starts while another is valid.
class Riders {
 public:
  explicit Riders(leasehold::Timings timings = {}) : timings_{timings} {}

  leasehold::Elector& join(const std::string& identity, std::chrono::nanoseconds ride_out = 10min) {
    const leasehold::Options options{
        .identity = identity,
        .timings = timings_,
        .logger = {leasehold::LogLevel::warning,
                   [this, identity](const auto& entry) { logs[identity] += std::string{entry.message} + "\n"; }},
        .ride_out = {ride_out, "", [this](const auto&, const Identities& all) { deputies_told.push_back(all); }}};
    const auto on_started = [this](const leasehold::Term& started) {
      overlaps_ += std::exchange(term, started).valid() ? 1 : 0;
      started_at = sandbox.elapsed();
      ++terms;
    };
    electors_.erase(identity);
    auto& elector =
        electors_.try_emplace(identity, sandbox.lock("x", identity), leasehold::Callbacks{on_started}, options)
            .first->second;
    elector.async_run([this, identity](const auto&) { finished_at[identity] = sandbox.elapsed(); });
    sandbox.advance();
    return elector;
  }

  /// "a" leads, and the others have had time to become its deputies.
  void settle(const Identities& identities) {
    for (const std::string& identity : identities) {
      join(identity);
    }
    sandbox.advance(5s);
  }

  leasehold::Elector& operator[](const std::string& identity) { return electors_.at(identity); }

  [[nodiscard]] Identities deputies_of(const std::string& identity) {
    return electors_.at(identity).status().ride_out.value().deputies;
  }

  /// Empty if no term is valid.
  [[nodiscard]] std::string leader() {
    CHECK(overlaps_ == 0);
    return term.valid() ? sandbox.holder("x") : "";
  }

  [[nodiscard]] leasehold::core::Record lease() { return sandbox.store().get("x").value(); }

  leasehold::Term term;
  int terms = 0;
  std::chrono::nanoseconds started_at{};
  std::map<std::string, std::chrono::nanoseconds> finished_at;
  std::map<std::string, std::string> logs;
  std::vector<Identities> deputies_told;
  leasehold::testing::Sandbox sandbox;

 private:
  leasehold::Timings timings_;
  int overlaps_ = 0;
  std::map<std::string, leasehold::Elector> electors_;
};

}  // namespace test
