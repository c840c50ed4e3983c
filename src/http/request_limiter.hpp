#pragma once

#include "http/message.hpp"

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <utility>
#include <vector>

namespace leasehold::detail::http {

/// Bounds the requests that are on the wire at once, and decides which of the others goes next.
///
/// A request that its sender has since repeated gives way: in the queue to its successor, which takes its place, and
/// on the wire to whoever is waiting. So a backlog cannot feed on itself, nor silent connections take up more than half
/// of the limit.
class RequestLimiter {
 public:
  static constexpr std::size_t count = 16;

  using Time = std::chrono::steady_clock;

  class Entry {
   public:
    Entry() = default;
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    virtual ~Entry() = default;

   private:
    friend class RequestLimiter;
    enum class State : std::uint8_t { outside, queued, sending };

    virtual Request& request() = 0;
    // Neither may call a handler inline.
    virtual void admitted() = 0;
    /// It is no longer queued, or no longer counts as being sent.
    virtual void overtaken() = 0;

    State state_ = State::outside;
    bool repeated_ = false;
    std::list<Entry*>::iterator position_;
    /// When it entered its state.
    Time::time_point since_;
  };

  /// It may be admitted before this returns.
  void enter(Entry& entry, Time::time_point now = Time::now());

  /// Does nothing for a entry that is outside.
  void leave(Entry& entry);

 private:
  using Key = std::pair<std::uint64_t, Method>;

  static Key key_of(Entry& entry) { return {entry.request().sender, entry.request().method}; }
  std::list<Entry*>& queue_of(Entry& entry) { return queues_.at(static_cast<std::size_t>(entry.request().priority)); }

  void remove(Entry& entry);
  void admit(Time::time_point now);
  bool make_room_for(Priority priority, Time::time_point now);

  std::array<std::list<Entry*>, 3> queues_;
  std::map<Key, Entry*> queued_by_sender_;
  /// The oldest first.
  std::vector<Entry*> sending_;
  bool admitting_ = false;
};

}  // namespace leasehold::detail::http
