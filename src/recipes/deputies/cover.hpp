#pragma once

#include <leasehold/core/actions.hpp>

#include "recipes/deputies/offers.hpp"
#include "recipes/deputies/ride_timings.hpp"
#include "recipes/deputies/roster.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

/// Works out until when a term is covered by every record that the store may hold (rule 36).
class Cover {
 public:
  explicit Cover(const RideTimings& timings) : timings_{timings} {}

  /// The deputies of the last acknowledged record, and when that was sent.
  [[nodiscard]] const Instances& named() const { return acknowledged_.deputies; }
  [[nodiscard]] Instant renewed_at() const { return acknowledged_.sent; }

  /// All whose promises count.
  [[nodiscard]] Instances needed() const {
    Instances all = named();
    for (const Written& write : unsettled_) {
      all.insert(all.end(), write.deputies.begin(), write.deputies.end());
    }
    return all;
  }

  /// The record has changed and is still ours, so no write that was sent before can land any more.
  void see(const Record& record, Instant sent) {
    acknowledged_ = {0, sent, deputies_named_in(record)};
    unsettled_.clear();
  }

  void wrote(RequestId id, Instant now, Instances deputies) {
    // One that names some of the same deputies covers at least as long, so an outage piles nothing up.
    const bool adds_nothing =
        !deputies.empty() && std::ranges::all_of(deputies, [&](auto each) { return is_among(named(), each); });
    if (!named().empty() && !adds_nothing) {
      unsettled_.push_back({id, now, std::move(deputies)});
    }
  }

  void refused(RequestId id) {
    std::erase_if(unsettled_, [&](const Written& write) { return write.id == id; });
  }

  [[nodiscard]] Instant deadline(const Roster& roster) const {
    Instant deadline = until(acknowledged_, roster);
    for (const Written& write : unsettled_) {
      deadline = std::min(deadline, until(write, roster));
    }
    return deadline;
  }

 private:
  struct Written {
    RequestId id = 0;
    Instant sent{};
    Instances deputies{};
  };

  [[nodiscard]] Instant until(const Written& write, const Roster& roster) const {
    Instant promised = write.deputies.empty() ? long_ago : write.sent + timings_.ride_out;
    for (const auto deputy : write.deputies) {
      promised = std::min(promised, roster.promised_at(deputy) + timings_.renew_deadline);
    }
    return std::max(write.sent + timings_.renew_deadline, promised);
  }

  RideTimings timings_;
  Written acknowledged_;
  std::vector<Written> unsettled_;
};

}  // namespace leasehold::core::detail
