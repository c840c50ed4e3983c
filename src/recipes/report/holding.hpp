#pragma once

#include <leasehold/core/detail/election/short_wait.hpp>
#include <leasehold/core/history.hpp>
#include <leasehold/core/settings.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>

namespace leasehold::detail {

/// How one Lease is held, going by the time of day.
class Holding {
 public:
  Holding(const core::Record& lease, core::WallTime now) : lease_{lease}, now_{now} {}

  [[nodiscard]] const std::string& holder() const { return lease_.spec.holder; }

  /// Its holder was edited away, and followers wait it out.
  [[nodiscard]] bool is_emptied() const { return holder().empty() && has_live_mark(lease_); }

  /// One that states no renewal cannot be seen to lapse.
  [[nodiscard]] bool is_alive() const {
    return !holder().empty() && (!lease_.spec.renew_time || now_ <= *lease_.spec.renew_time + patience());
  }

  [[nodiscard]] bool has_lapsed() const { return is_emptied() || (!holder().empty() && !is_alive()); }

  /// How its last term ended, if it has been released.
  [[nodiscard]] std::optional<core::PastTerm> last_term() const {
    const auto history = core::history_of(lease_);
    return holder().empty() && !history.empty() ? std::optional{history.front()} : std::nullopt;
  }

  /// See RecipeReport::long_wait_until.
  [[nodiscard]] std::optional<core::WallTime> long_wait_until() const {
    if (!has_lapsed() || !rides() || !lease_.spec.renew_time) {
      return std::nullopt;
    }
    const auto end = *lease_.spec.renew_time + lease_.mark->duration;
    return now_ < end ? std::optional{end} : std::nullopt;
  }

  [[nodiscard]] bool rides() const { return has_live_mark(lease_) && lease_.mark->ride_out; }

  /// In whole seconds, or "an unknown time".
  [[nodiscard]] std::string time_since(const std::optional<core::WallTime>& then) const {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(now_ - then.value_or(now_));
    return then && std::chrono::abs(seconds) < std::chrono::years{200}
               ? format_duration(std::max(seconds, std::chrono::seconds{}))
               : "an unknown time";
  }

  [[nodiscard]] std::string silence() const { return time_since(lease_.spec.renew_time); }

  /// So far that the report cannot tell a dead holder from a live one in time.
  [[nodiscard]] bool is_ahead() const { return !holder().empty() && lease_.spec.renew_time > now_ + patience(); }

  /// How long its holder may be silent.
  [[nodiscard]] std::chrono::milliseconds patience() const {
    if (rides()) {
      return lease_.mark->ride_out->lease_duration + core::detail::calm_renewal_period;
    }
    return lease_.spec.duration.value_or(std::chrono::floor<std::chrono::seconds>(Timings{}.lease_duration));
  }

 private:
  const core::Record& lease_;
  core::WallTime now_;
};

}  // namespace leasehold::detail
