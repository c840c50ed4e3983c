#pragma once

#include <leasehold/core/record.hpp>
#include <leasehold/core/term_end.hpp>

#include <functional>
#include <optional>

namespace leasehold {

/// Lets a recipe of your own ride on an election. Any may be empty. They run as callbacks do.
struct ElectionHooks {
  /// The store has shown the Lease, as it does at each renewal, or that it is missing. The election acts on that next,
  /// unless this calls Elector::stop(), which then comes first. Answers can arrive out of order.
  std::function<void(const std::optional<core::Record>&)> on_record{};
  /// The election is about to write this. Changes to its notes are written too, and other changes are ignored.
  std::function<void(core::Record&)> on_write{};
  /// A read or a write has failed. A watch does not count, since an election can do without one.
  std::function<void(const core::Failure&)> on_failure{};
  /// A renewal, or a deputy's promise, has put off the end of the term. For work that cannot ask its Term.
  std::function<void()> on_extended{};
  /// A term has ended, and nobody has been told why yet. Changes to the cause and the detail go into the log, the
  /// status and the Event. With Cause::application, the Lease's history says that the term failed.
  std::function<void(TermEnd&)> on_ending{};
};

}  // namespace leasehold
