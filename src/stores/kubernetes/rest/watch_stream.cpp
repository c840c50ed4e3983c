#include "stores/kubernetes/rest/watch_stream.hpp"

namespace leasehold::detail {

Operation WatchStream::join(const std::string& name, const core::Delivery& delivery, JsonHandler handler) {
  const auto follower = std::make_shared<Follower>(Follower{name, delivery, std::move(handler)});
  followers_.emplace(name, follower);
  // A follower asks for a fresh connection when its last watch had missed something.
  const bool suspect = delivery.fresh_connection && Time::now() - progressed_ > shortest_life;
  if (phase_ == Phase::idle || (phase_ == Phase::live && suspect)) {
    delivery_ = delivery;
    restart();
  } else if (phase_ == Phase::live) {
    catch_up(follower);
  }
  return Operation{[self = shared_from_this(), follower] { self->drop(*follower); }};
}

void WatchStream::list() {
  phase_ = Phase::listing;
  for (const auto& [name, follower] : followers_) {
    follower->awaits = Follower::Awaits::the_list;
    follower->read = {};
    follower->early.reset();
  }
  // Behind a backlog it would be late for every follower, and each would then poll.
  delivery_.urgent = covers_namespace();
  stream_ = watch_collection({objects_}, delivery_, [this](CollectionEvent event) {
    const auto self = shared_from_this();
    std::visit([this](auto& each) { hear(std::move(each)); }, event);
  });
}

void WatchStream::pause(Operation pending) {
  phase_ = Phase::paused;
  stream_ = std::move(pending);
}

WatchStream::Followers WatchStream::stop() {
  auto former = followers();
  followers_.clear();
  phase_ = Phase::stopped;
  stream_ = {};
  return former;
}

void WatchStream::fail(Follower& follower, const core::Failure& failure) {
  const auto handler = follower.handler;
  drop(follower);
  if (handler) {
    handler(failure);
  }
}

WatchStream::Followers WatchStream::followers(const std::string& name) const {
  auto [next, end] = name.empty() ? std::pair{followers_.begin(), followers_.end()} : followers_.equal_range(name);
  Followers found;
  for (; next != end; ++next) {
    found.push_back(next->second);
  }
  return found;
}

Collection WatchStream::just(const std::string& name) const {
  Collection collection{objects_};
  collection.objects.expected.name = name;
  return collection;
}

void WatchStream::tell(Follower& follower, JsonSnapshot snapshot) {
  if (std::exchange(follower.awaits, Follower::Awaits::changes) != Follower::Awaits::changes) {
    follower.since = snapshot.missing_at;
  }
  if (const auto handler = follower.handler) {
    handler(std::move(snapshot));
  }
}

void WatchStream::hear(Item item) {
  using Awaits = Follower::Awaits;
  const bool listing = phase_ == Phase::listing;
  progressed_ = Time::now();
  if (!listing) {
    on_event();
  }
  const auto interested = followers(item.name);
  for (const auto& follower : interested) {
    if (follower->awaits == Awaits::its_read) {
      const bool consecutive = !follower->early;
      follower->early = std::make_unique<JsonSnapshot>(item.snapshot);
      follower->early->consecutive = consecutive;
    } else if (listing ? follower->awaits == Awaits::the_list
                       : follower->awaits == Awaits::changes && item.snapshot.missing_at > follower->since) {
      tell(*follower, follower == interested.back() ? std::move(item.snapshot) : item.snapshot);
    }
  }
}

void WatchStream::hear(ListEnd end) {
  phase_ = Phase::live;
  progressed_ = Time::now();
  for (const auto& follower : followers()) {
    if (follower->awaits == Follower::Awaits::the_list) {
      tell(*follower, {.missing_at = end.version});
    } else if (follower->awaits == Follower::Awaits::its_turn && follower->handler) {
      catch_up(follower);
    }
  }
}

void WatchStream::catch_up(const std::shared_ptr<Follower>& follower) {
  follower->awaits = Follower::Awaits::its_read;
  follower->read =
      list_one(just(follower->name), follower->delivery, [this, weak = std::weak_ptr{follower}](JsonReply reply) {
        const auto self = shared_from_this();
        const auto late = weak.lock();
        if (const auto* failure = std::get_if<core::Failure>(&reply)) {
          fail(*late, *failure);
          return;
        }
        const auto early = std::move(late->early);
        tell(*late, std::get<JsonSnapshot>(std::move(reply)));
        if (early && early->missing_at > late->since) {
          tell(*late, std::move(*early));
        }
      });
}

void WatchStream::drop(Follower& follower) {
  follower.handler = nullptr;
  follower.read = {};
  for (auto [next, end] = followers_.equal_range(follower.name); next != end; ++next) {
    if (next->second.get() == &follower) {
      followers_.erase(next);
      return;
    }
  }
}

}  // namespace leasehold::detail
