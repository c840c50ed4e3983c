#pragma once

#include <leasehold/core/stop_reason.hpp>
#include <leasehold/log.hpp>
#include <leasehold/status.hpp>

#include "c/boundary.hpp"
#include "c/term.hpp"
#include "support/descriptor.hpp"

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace leasehold::c {

struct News {
  leasehold_event_type type;
  std::uint32_t index = 0;
  std::uint64_t token = 0;
  std::string reason{};
  Leader leader{};
  std::string level{};
  std::string message{};
  std::optional<leasehold_error> error{};
};

/// Owns what a leasehold_event points to, except for its term.
class Event final : public leasehold_event {
 public:
  explicit Event(News news);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() = default;

 private:
  News news_;
};

/// Takes a recipe's callbacks to the application, behind a descriptor. Safe from any thread, and never blocks.
///
/// A term's guard is taken when the application reads of its start. One that stops before that is never told of, so a
/// queue that nobody reads holds up no release, and stays small.
class EventQueue {
 public:
  EventQueue();

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  void started(std::uint32_t index, const Term& term, Work work, GiveUp give_up = {});
  void stopped(std::uint32_t index, StopReason reason);
  void leader_is(std::uint32_t index, const Leader& leader);
  void log(const LogEntry& entry);
  void finished(News last);

  /// Null if none waits.
  std::unique_ptr<Event> take();

  /// Makes the descriptor readable. Returns how often that has been done since the last take(), this time included.
  unsigned call_reader();

  /// Forgets the terms that the application has not read of. Returns the others.
  std::vector<Term> drop_unread_terms();

 private:
  using Waiting = std::list<News>;

  static constexpr std::size_t most_log_entries = 1000;

  enum class Phase : std::uint8_t { unread, dropped, running, stopping };

  struct Spell {
    Term term;
    Phase phase = Phase::unread;
    // While it is unread.
    Work work;
    GiveUp give_up;
    Waiting::iterator start;
    /// Its destructor waits for a callback that takes the mutex.
    std::unique_ptr<std::stop_callback<std::function<void()>>> on_stop{};
  };

  Waiting::iterator push(News news);
  void set_readable(bool readable);
  void begin_stop(std::uint32_t index, Spell& spell);
  void drop(Spell& spell);
  std::unique_ptr<Event> take_start(std::uint32_t index);
  std::unique_ptr<Event> take_first();

  const detail::Descriptor descriptor_;
  std::mutex mutex_;
  bool readable_ = false;
  unsigned unanswered_calls_ = 0;
  Waiting waiting_;
  std::map<std::uint32_t, Waiting::iterator> leaders_;
  std::size_t log_entries_ = 0;
  std::size_t lost_log_entries_ = 0;
  std::optional<News> last_;
  std::map<std::uint32_t, Spell> spells_;
};

}  // namespace leasehold::c
