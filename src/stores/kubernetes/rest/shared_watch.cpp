#include "stores/kubernetes/rest/shared_watch.hpp"

#include "stores/kubernetes/rest/watch_stream.hpp"
#include "support/entropy.hpp"

namespace leasehold::detail {

/// Past so many names, one watch on the whole collection serves them all.
constexpr std::size_t most_by_name = 4;

/// A stream in a WatchGroup. It moves followers between the watches by name and the one for the namespace.
class SharedWatch final : public WatchStream {
 public:
  using WatchStream::WatchStream;
  // NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
  ~SharedWatch() override { leave_group(); }

 private:
  static constexpr std::chrono::minutes by_name_for{10};

  /// Whether a watch is known to work. Its list does not show that, since a Role may allow only the list.
  enum class Proof : std::uint8_t { none, an_event };

  WatchGroup& group() { return objects().api->watches(objects().collection_path()); }

  /// Only once, since another watch may then take the name.
  void leave_group() {
    if (std::exchange(in_group_, false)) {
      group().by_name.erase(objects().expected.name);
    }
  }

  void restart() override {
    if (covers_namespace()) {
      // Those who come together share the list.
      pause(after(objects().api->executor(), std::max(group().retry_at, Time::now()) - Time::now(), [this] {
        take_over_names(Proof::none);
        list();
      }));
    } else {
      list();
    }
  }

  void on_event() override {
    if (covers_namespace()) {
      refusals_ = 0;
      take_over_names(Proof::an_event);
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
      if (name.empty() || (proof == Proof::none && other->is_live())) {
        continue;
      }
      for (const auto& follower : other->disband()) {
        follower->read = join(name, follower->delivery, follower->handler);
      }
    }
  }

  void on_failure(const core::Failure& failure) override {
    if (failure.code != Errc::forbidden || !covers_namespace() || followers().empty()) {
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
    // Any name, since the Role may leave some out.
    const auto all = followers();
    pause(
        list_one(just(all[random_seed() % all.size()]->name), list_delivery(), [this, refusal](const JsonReply& reply) {
          const auto self = shared_from_this();
          if (std::holds_alternative<core::Failure>(reply)) {
            refusals_ = 0;
            end_all(refusal);
          } else {
            list();
          }
        }));
  }

  Followers disband() {
    leave_group();
    return stop();
  }

  void end_all(const core::Failure& failure) {
    // Each follower backs off by itself, so between them they would try again at once.
    if (covers_namespace() && failure.code != Errc::watch_ended) {
      group().retry_at =
          Time::now() + std::clamp<core::Duration>(failure.retry_after, shortest_life, std::chrono::minutes{1});
    }
    for (const auto& follower : disband()) {
      fail(*follower, failure);
    }
  }

  bool in_group_ = true;
  int refusals_ = 0;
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
