#pragma once

#include <leasehold/core/record.hpp>
#include <leasehold/core/term_end.hpp>

#include "runtime/term_state.hpp"

#include <memory>

namespace leasehold::detail {

/// A recipe that works inside an ElectionDriver's turns. It is abstract so that a plain elector links none of it.
class Rider {
 public:
  Rider() = default;
  Rider(const Rider&) = delete;
  Rider& operator=(const Rider&) = delete;
  virtual ~Rider() = default;

  /// Every record from the store, before the election gets it. Returns true if that is to stop first, and claim
  /// nothing.
  virtual bool see(const core::Record& record) = 0;
  /// Every record that the election writes.
  virtual void amend(core::Record& record) const = 0;

  /// `is_news` is false for a term that began before the rider came.
  virtual void term_started(const std::shared_ptr<TermState>& term, bool is_news) = 0;
  virtual void term_drains() = 0;
  /// It may change the cause and the detail.
  virtual void term_ended(TermEnd& end) = 0;

  /// Does what is due. Returns false if it gave the election nothing.
  virtual bool follow_up() = 0;
  [[nodiscard]] virtual core::Instant wake_at() const = 0;
  /// The election is over. Returns whether the run must go on for now.
  virtual bool holds_up_finish() = 0;
  /// The run is over, so the Lock is about to go.
  virtual void finished() = 0;
  /// As Driver::on_abandoned().
  virtual void abandon() = 0;
};

}  // namespace leasehold::detail
