#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/record.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

namespace leasehold::core::detail {

/// Turns a stream of failures and successes into notices of when trouble begins, changes and clears.
class FailureReporter {
 public:
  /// Kept apart, since reads may work while writes do not.
  enum class Source : std::uint8_t { read, write, watch };

  void failed(auto& step, Source source, Instant sent, const Failure& failure) {
    Slot& own = slot(source);
    if (sent < own.worked_at) {
      return;  // It was sent before the recovery.
    }
    // Two refusals may have different causes. The first sentence names it, and the server's own words may vary.
    const bool refusal = failure.code == Errc::forbidden || failure.code == Errc::rejected;
    const auto cause = std::string_view{failure.diagnostic}.substr(0, failure.diagnostic.find(". "));
    const Kind kind{failure.code, refusal ? std::hash<std::string_view>{}(cause) : 0};
    if (std::ranges::find(slots_, std::optional{kind}, &Slot::failure) == slots_.end()) {
      step.emit(Notice{Notice::Kind::trouble, failure.diagnostic});
    }
    own.failure = kind;
  }

  /// Requests of this kind work.
  void worked(auto& step, Source source) {
    slot(source).worked_at = step.now();
    forget(step, source);
  }

  /// Requests of this kind are no longer needed, so whether they work has ceased to matter.
  void forget(auto& step, Source source) {
    if (!slot(source).failure) {
      return;
    }
    slot(source).failure.reset();
    if (std::ranges::none_of(slots_, [](const Slot& each) { return each.failure.has_value(); })) {
      step.emit(Notice{Notice::Kind::recovered, "the trouble has cleared"});
    }
  }

 private:
  using Kind = std::pair<Errc, std::size_t>;

  struct Slot {
    std::optional<Kind> failure;
    Instant worked_at = long_ago;
  };

  Slot& slot(Source source) { return slots_.at(static_cast<std::size_t>(source)); }

  std::array<Slot, 3> slots_;
};

}  // namespace leasehold::core::detail
