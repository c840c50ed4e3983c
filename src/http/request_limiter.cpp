#include "http/request_limiter.hpp"

#include <algorithm>

namespace leasehold::detail::http {
namespace {

/// A request that has been queued, or on the wire, for less than this is no sign of trouble.
constexpr std::chrono::milliseconds shortest_stay{100};
/// After this, one that nobody would repeat counts as repeated.
constexpr std::chrono::seconds longest_stay{5};

}  // namespace

void RequestLimiter::enter(Entry& entry, Time::time_point now) {
  auto& queue = queue_of(entry);
  auto before = queue.end();
  Entry* earlier = nullptr;
  if (entry.request().sender != 0) {
    for (Entry* other : sending_) {
      other->repeated_ = other->repeated_ || key_of(*other) == key_of(entry);
    }
    const auto found = queued_by_sender_.find(key_of(entry));
    earlier = found == queued_by_sender_.end() || now - found->second->since_ < shortest_stay ? nullptr : found->second;
  }
  if (earlier != nullptr) {
    // That one never left, so its silence says nothing against the open connections.
    entry.request().fresh_connection = earlier->request().fresh_connection;
    entry.request().last_chance = entry.request().last_chance && entry.request().fresh_connection;
    before = &queue_of(*earlier) == &queue ? std::next(earlier->position_) : before;
    remove(*earlier);
    earlier->overtaken();
  }
  entry.state_ = Entry::State::queued;
  entry.since_ = earlier == nullptr ? now : earlier->since_;
  entry.position_ = queue.insert(before, &entry);
  if (entry.request().sender != 0) {
    queued_by_sender_[key_of(entry)] = &entry;
  }
  admit(now);
}

void RequestLimiter::leave(Entry& entry) {
  const bool was_seated = entry.state_ == Entry::State::sending;
  remove(entry);
  if (was_seated) {
    admit(Time::now());
  }
}

void RequestLimiter::remove(Entry& entry) {
  const auto place = std::exchange(entry.state_, Entry::State::outside);
  if (place == Entry::State::queued) {
    queue_of(entry).erase(entry.position_);
    if (const auto found = queued_by_sender_.find(key_of(entry));
        found != queued_by_sender_.end() && found->second == &entry) {
      queued_by_sender_.erase(found);
    }
  } else if (place == Entry::State::sending) {
    std::erase(sending_, &entry);
  }
}

void RequestLimiter::admit(Time::time_point now) {
  if (std::exchange(admitting_, true)) {
    return;
  }
  for (auto& queue : queues_) {
    while (!queue.empty() && make_room_for(queue.front()->request().priority, now)) {
      Entry& entry = *queue.front();
      remove(entry);
      entry.state_ = Entry::State::sending;
      entry.since_ = now;
      sending_.push_back(&entry);
      entry.admitted();
    }
  }
  admitting_ = false;
}

bool RequestLimiter::make_room_for(Priority priority, Time::time_point now) {
  // What is left over is always free for the more pressing.
  constexpr std::array<std::size_t, 3> shares{count, count - 2, count / 4};
  const auto is_stale = [&](Entry* each) {
    return each->request().sender == 0 ? now - each->since_ >= longest_stay
                                       : each->repeated_ && now - each->since_ >= shortest_stay;
  };
  while (sending_.size() >= shares.at(static_cast<std::size_t>(priority))) {
    // The oldest are spared, or a server that is slower than every resend would never be heard.
    if (priority == Priority::background || std::ranges::count_if(sending_, is_stale) <= std::ptrdiff_t{count / 2}) {
      return false;
    }
    Entry& entry = **std::ranges::max_element(
        sending_, {}, [&](Entry* each) { return is_stale(each) ? each->since_ : Time::time_point::min(); });
    remove(entry);
    entry.overtaken();
  }
  return true;
}

}  // namespace leasehold::detail::http
