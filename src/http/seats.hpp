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
/// on the wire to whoever is waiting. So a backlog cannot feed on itself, nor silent connections keep more than half
/// the seats.
class Seats {
 public:
  static constexpr std::size_t count = 16;

  using Time = std::chrono::steady_clock;

  class Guest {
   public:
    Guest() = default;
    Guest(const Guest&) = delete;
    Guest& operator=(const Guest&) = delete;
    virtual ~Guest() = default;

   private:
    friend class Seats;
    enum class Place : std::uint8_t { outside, queue, seat };

    virtual Request& request() = 0;
    // Neither may call a handler inline.
    /// `after_reply`: the newest idle connection has just been answered on, which makes it as good as a fresh one.
    virtual void seated(bool after_reply) = 0;
    /// It has lost its place or its seat.
    virtual void overtaken() = 0;

    Place place_ = Place::outside;
    bool repeated_ = false;
    std::list<Guest*>::iterator position_;
    /// When it took its place or its seat.
    Time::time_point since_;
  };

  /// It may be seated before this returns.
  void enter(Guest& guest, Time::time_point now = Time::now());

  /// Does nothing for a guest that is outside.
  void leave(Guest& guest, bool after_reply);

 private:
  using Key = std::pair<std::uint64_t, Method>;

  static Key key_of(Guest& guest) { return {guest.request().sender, guest.request().method}; }
  std::list<Guest*>& queue_of(Guest& guest) { return queues_.at(static_cast<std::size_t>(guest.request().priority)); }

  void remove(Guest& guest);
  void admit(bool after_reply, Time::time_point now);
  bool make_room_for(Priority priority, Time::time_point now);

  std::array<std::list<Guest*>, 3> queues_;
  std::map<Key, Guest*> queued_by_sender_;
  /// The longest seated first.
  std::vector<Guest*> seated_;
  bool admitting_ = false;
};

}  // namespace leasehold::detail::http
