#include "http/seats.hpp"

#include <algorithm>

namespace leasehold::detail::http {
namespace {

/// A request that has only just been sent is slow for having queued, and its connection is sound.
constexpr std::chrono::milliseconds shortest_stay{100};

}  // namespace

void Seats::enter(Guest& guest) {
  auto& queue = queue_of(guest);
  auto before = queue.end();
  Guest* earlier = nullptr;
  if (guest.request().sender != 0) {
    for (Guest* other : seated_) {
      other->repeated_ = other->repeated_ || key_of(*other) == key_of(guest);
    }
    const auto found = queued_by_sender_.find(key_of(guest));
    earlier = found == queued_by_sender_.end() ? nullptr : found->second;
  }
  if (earlier != nullptr) {
    // That one never left, so its silence says nothing against the open connections.
    guest.request().fresh_connection = earlier->request().fresh_connection;
    before = &queue_of(*earlier) == &queue ? std::next(earlier->position_) : before;
    remove(*earlier);
    earlier->overtaken();
  }
  guest.place_ = Guest::Place::queue;
  guest.position_ = queue.insert(before, &guest);
  if (guest.request().sender != 0) {
    queued_by_sender_[key_of(guest)] = &guest;
  }
  admit(false);
}

void Seats::leave(Guest& guest, bool after_reply) {
  const bool was_seated = guest.place_ == Guest::Place::seat;
  remove(guest);
  if (was_seated) {
    admit(after_reply);
  }
}

void Seats::remove(Guest& guest) {
  const auto place = std::exchange(guest.place_, Guest::Place::outside);
  if (place == Guest::Place::queue) {
    queue_of(guest).erase(guest.position_);
    queued_by_sender_.erase(key_of(guest));
  } else if (place == Guest::Place::seat) {
    std::erase(seated_, &guest);
  }
}

void Seats::admit(bool after_reply) {
  if (std::exchange(admitting_, true)) {
    return;
  }
  for (auto& queue : queues_) {
    while (!queue.empty() && make_room_for(queue.front()->request().priority)) {
      Guest& guest = *queue.front();
      remove(guest);
      guest.place_ = Guest::Place::seat;
      guest.seated_at_ = std::chrono::steady_clock::now();
      seated_.push_back(&guest);
      guest.seated(std::exchange(after_reply, false));
    }
  }
  admitting_ = false;
}

bool Seats::make_room_for(Priority priority) {
  // What is left over is always free for the more pressing.
  constexpr std::array<std::size_t, 3> shares{count, count - 2, count / 4};
  const auto now = std::chrono::steady_clock::now();
  while (seated_.size() >= shares.at(static_cast<std::size_t>(priority))) {
    const auto stale = std::ranges::find_if(
        seated_, [&](const Guest* each) { return each->repeated_ && now - each->seated_at_ >= shortest_stay; });
    if (stale == seated_.end() || priority == Priority::background) {
      return false;
    }
    Guest& guest = **stale;
    remove(guest);
    guest.overtaken();
  }
  return true;
}

}  // namespace leasehold::detail::http
