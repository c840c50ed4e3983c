#include "http/seats.hpp"

#include <algorithm>

namespace leasehold::detail::http {
namespace {

/// A request that has been in its place or its seat for less than this is no sign of trouble.
constexpr std::chrono::milliseconds shortest_stay{100};
/// After this, one that nobody would repeat counts as repeated.
constexpr std::chrono::seconds longest_stay{5};

}  // namespace

void Seats::enter(Guest& guest, Time::time_point now) {
  auto& queue = queue_of(guest);
  auto before = queue.end();
  Guest* earlier = nullptr;
  if (guest.request().sender != 0) {
    for (Guest* other : seated_) {
      other->repeated_ = other->repeated_ || key_of(*other) == key_of(guest);
    }
    const auto found = queued_by_sender_.find(key_of(guest));
    earlier = found == queued_by_sender_.end() || now - found->second->since_ < shortest_stay ? nullptr : found->second;
  }
  if (earlier != nullptr) {
    // That one never left, so its silence says nothing against the open connections.
    guest.request().fresh_connection = earlier->request().fresh_connection;
    before = &queue_of(*earlier) == &queue ? std::next(earlier->position_) : before;
    remove(*earlier);
    earlier->overtaken();
  }
  guest.place_ = Guest::Place::queue;
  guest.since_ = earlier == nullptr ? now : earlier->since_;
  guest.position_ = queue.insert(before, &guest);
  if (guest.request().sender != 0) {
    queued_by_sender_[key_of(guest)] = &guest;
  }
  admit(false, now);
}

void Seats::leave(Guest& guest, bool after_reply) {
  const bool was_seated = guest.place_ == Guest::Place::seat;
  remove(guest);
  if (was_seated) {
    admit(after_reply, Time::now());
  }
}

void Seats::remove(Guest& guest) {
  const auto place = std::exchange(guest.place_, Guest::Place::outside);
  if (place == Guest::Place::queue) {
    queue_of(guest).erase(guest.position_);
    if (const auto found = queued_by_sender_.find(key_of(guest));
        found != queued_by_sender_.end() && found->second == &guest) {
      queued_by_sender_.erase(found);
    }
  } else if (place == Guest::Place::seat) {
    std::erase(seated_, &guest);
  }
}

void Seats::admit(bool after_reply, Time::time_point now) {
  if (std::exchange(admitting_, true)) {
    return;
  }
  for (auto& queue : queues_) {
    while (!queue.empty() && make_room_for(queue.front()->request().priority, now)) {
      Guest& guest = *queue.front();
      remove(guest);
      guest.place_ = Guest::Place::seat;
      guest.since_ = now;
      seated_.push_back(&guest);
      guest.seated(std::exchange(after_reply, false));
    }
  }
  admitting_ = false;
}

bool Seats::make_room_for(Priority priority, Time::time_point now) {
  // What is left over is always free for the more pressing.
  constexpr std::array<std::size_t, 3> shares{count, count - 2, count / 4};
  const auto is_stale = [&](Guest* each) {
    return each->request().sender == 0 ? now - each->since_ >= longest_stay
                                       : each->repeated_ && now - each->since_ >= shortest_stay;
  };
  while (seated_.size() >= shares.at(static_cast<std::size_t>(priority))) {
    // The oldest are spared, or a server that is slower than every resend would never be heard.
    if (priority == Priority::background || std::ranges::count_if(seated_, is_stale) <= std::ptrdiff_t{count / 2}) {
      return false;
    }
    Guest& guest = **std::ranges::max_element(
        seated_, {}, [&](Guest* each) { return is_stale(each) ? each->since_ : Time::time_point::min(); });
    remove(guest);
    guest.overtaken();
  }
  return true;
}

}  // namespace leasehold::detail::http
