#include "stores/kubernetes/rest/shared_watch.hpp"

#include "stores/kubernetes/rest/collection.hpp"
#include "support/entropy.hpp"

#include <map>
#include <vector>

namespace leasehold::detail {

/// Past so many names, one watch on the whole collection serves them all.
constexpr std::size_t most_by_name = 4;

/// One list and watch, and those who follow it. They keep it alive. It remembers no object, so whoever joins after
/// the list was asked for gets a read of its own, and then the events that are newer.
class SharedWatch : public std::enable_shared_from_this<SharedWatch> {
 public:
  explicit SharedWatch(ObjectClient objects) : objects_{std::move(objects)} {}
  SharedWatch(const SharedWatch&) = delete;
  SharedWatch& operator=(const SharedWatch&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
  ~SharedWatch() { leave_group(); }

  Operation join(const std::string& name, const core::Delivery& delivery, JsonHandler handler) {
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

 private:
  using Time = std::chrono::steady_clock;

  /// So that a thousand followers who all notice a dead stream replace it once.
  static constexpr std::chrono::seconds shortest_life{1};
  static constexpr std::chrono::minutes by_name_for{10};

  enum class Phase : std::uint8_t { idle, gathering, listing, live, testing_role, disbanded };

  /// Whether a watch is known to work. Its list does not show that, since a Role may allow only the list.
  enum class Proof : std::uint8_t { none, an_event };

  struct Follower {
    enum class Awaits : std::uint8_t { its_turn, the_list, its_read, changes };

    std::string name;
    core::Delivery delivery;
    /// Empty once it has left.
    JsonHandler handler;
    Awaits awaits = Awaits::its_turn;
    /// The version of its list or its read.
    core::Version since = 0;
    /// The newest event that came before its read did.
    std::unique_ptr<JsonSnapshot> early{};
    /// That read, or its place in another watch that it has been moved to.
    Operation read{};
  };
  using Followers = std::vector<std::shared_ptr<Follower>>;

  WatchGroup& group() { return objects_.api->watches(objects_.collection_path()); }

  /// Only once, since another watch may then take the name.
  void leave_group() {
    if (std::exchange(phase_, Phase::disbanded) != Phase::disbanded) {
      group().by_name.erase(objects_.expected.name);
    }
  }

  [[nodiscard]] Collection just(const std::string& name) const {
    Collection collection{objects_};
    collection.objects.expected.name = name;
    return collection;
  }

  /// A copy, since handlers make followers join and leave. No name: all.
  [[nodiscard]] Followers followers(const std::string& name = {}) const {
    auto [next, end] = name.empty() ? std::pair{followers_.begin(), followers_.end()} : followers_.equal_range(name);
    Followers found;
    for (; next != end; ++next) {
      found.push_back(next->second);
    }
    return found;
  }

  void drop(Follower& follower) {
    follower.handler = nullptr;
    follower.read = {};
    for (auto [next, end] = followers_.equal_range(follower.name); next != end; ++next) {
      if (next->second.get() == &follower) {
        followers_.erase(next);
        return;
      }
    }
  }

  void restart() {
    phase_ = Phase::gathering;
    if (objects_.expected.name.empty()) {
      // Those who come together share the list.
      stream_ = after(objects_.api->executor(), std::max(group().retry_at, Time::now()) - Time::now(), [this] {
        take_over_names(Proof::none);
        list();
      });
    } else {
      list();
    }
  }

  /// Each watch by name costs a connection, but one that works is not given up for one that may not. More than a few
  /// are left alone, since only the Role can have caused those.
  void take_over_names(Proof proof) {
    if (group().by_name.size() > most_by_name + 1) {
      return;
    }
    for (const auto& [name, weak] : std::map{group().by_name}) {
      const auto other = weak.lock();
      if (name.empty() || (proof == Proof::none && other->phase_ == Phase::live)) {
        continue;
      }
      for (const auto& follower : other->disband()) {
        follower->read = join(name, follower->delivery, follower->handler);
      }
    }
  }

  void list() {
    phase_ = Phase::listing;
    for (const auto& [name, follower] : followers_) {
      follower->awaits = Follower::Awaits::the_list;
      follower->read = {};
      follower->early.reset();
    }
    // Behind a backlog it would be late for every follower, and each would then poll.
    delivery_.urgent = objects_.expected.name.empty();
    delivery_.fresh_connection = delivery_.fresh_connection || delivery_.urgent;
    stream_ = watch_collection({objects_}, delivery_, [this](CollectionEvent event) {
      const auto self = shared_from_this();
      std::visit([this](auto& each) { hear(std::move(each)); }, event);
    });
  }

  static void tell(Follower& follower, JsonSnapshot snapshot) {
    if (std::exchange(follower.awaits, Follower::Awaits::changes) != Follower::Awaits::changes) {
      follower.since = snapshot.missing_at;
    }
    if (const auto handler = follower.handler) {
      handler(std::move(snapshot));
    }
  }

  void hear(Item item) {
    using Awaits = Follower::Awaits;
    const bool listing = phase_ == Phase::listing;
    progressed_ = Time::now();
    if (!listing && objects_.expected.name.empty()) {
      refusals_ = 0;
      take_over_names(Proof::an_event);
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

  void hear(ListEnd end) {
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

  void hear(const core::Failure& failure) {
    if (failure.code != Errc::forbidden || !objects_.expected.name.empty() || followers_.empty()) {
      refusals_ = 0;
      end_all(failure);
    } else if (++refusals_ == 1) {
      test_role(failure);
    } else {
      refusals_ = 0;
      group().by_name_until = Time::now() + by_name_for;
      for (const auto& follower : disband()) {
        follower->read = join_watch(just(follower->name).objects, follower->delivery, follower->handler);
      }
    }
  }

  /// A server that is starting forbids everything. Only if it allows one name, and then still not all, is it the Role.
  void test_role(const core::Failure& refusal) {
    phase_ = Phase::testing_role;
    // Any name, since the Role may leave some out.
    const auto tried = std::next(followers_.begin(), static_cast<std::ptrdiff_t>(random_seed() % followers_.size()));
    stream_ = list_one(just(tried->first), delivery_, [this, refusal](const JsonReply& reply) {
      const auto self = shared_from_this();
      if (std::holds_alternative<core::Failure>(reply)) {
        refusals_ = 0;
        end_all(refusal);
      } else {
        list();
      }
    });
  }

  void catch_up(const std::shared_ptr<Follower>& follower) {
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

  void fail(Follower& follower, const core::Failure& failure) {
    const auto handler = follower.handler;
    drop(follower);
    if (handler) {
      handler(failure);
    }
  }

  Followers disband() {
    auto former = followers();
    followers_.clear();
    leave_group();
    stream_ = {};
    return former;
  }

  void end_all(const core::Failure& failure) {
    // Each follower backs off by itself, so between them they would try again at once.
    if (objects_.expected.name.empty() && failure.code != Errc::watch_ended) {
      group().retry_at =
          Time::now() + std::clamp<core::Duration>(failure.retry_after, shortest_life, std::chrono::minutes{1});
    }
    for (const auto& follower : disband()) {
      fail(*follower, failure);
    }
  }

  ObjectClient objects_;
  core::Delivery delivery_;
  std::multimap<std::string, std::shared_ptr<Follower>> followers_;
  Phase phase_ = Phase::idle;
  Time::time_point progressed_;
  int refusals_ = 0;
  Operation stream_;
};

Operation join_watch(const ObjectClient& object, const core::Delivery& delivery, JsonHandler handler) {
  WatchGroup& group = object.api->watches(object.collection_path());
  const auto& name = object.expected.name;
  const bool many =
      group.by_name.contains("") || (group.by_name.size() >= most_by_name && !group.by_name.contains(name));
  ObjectClient scope = object;
  if (many && std::chrono::steady_clock::now() >= group.by_name_until) {
    scope.expected.name.clear();
  }
  auto& slot = group.by_name[scope.expected.name];
  auto watch = slot.lock();
  if (!watch) {
    slot = watch = std::make_shared<SharedWatch>(std::move(scope));
  }
  return watch->join(name, delivery, std::move(handler));
}

}  // namespace leasehold::detail
