#pragma once

#include "stores/kubernetes/rest/collection.hpp"

#include <map>
#include <vector>

namespace leasehold::detail {

/// One list and watch, and those who follow it. They keep it alive. It remembers no object, so whoever joins after
/// the list was asked for gets a read of its own, and then the events that are newer.
class WatchStream : public std::enable_shared_from_this<WatchStream> {
 public:
  explicit WatchStream(ObjectClient objects) : objects_{std::move(objects)} {}
  WatchStream(const WatchStream&) = delete;
  WatchStream& operator=(const WatchStream&) = delete;
  virtual ~WatchStream() = default;

  Operation join(const std::string& name, const core::Delivery& delivery, JsonHandler handler);

 protected:
  using Time = std::chrono::steady_clock;

  /// So that a thousand followers who all notice a dead stream replace it once.
  static constexpr std::chrono::seconds shortest_life{1};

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

  /// A stream is wanted. Must lead to list().
  virtual void restart() = 0;
  /// The watch has brought an event, which the followers hear next.
  virtual void on_event() = 0;
  /// The stream has ended. Must lead to list() or stop().
  virtual void on_failure(const core::Failure& failure) = 0;

  /// Lists, and then watches.
  void list();
  /// Has no stream while `pending` runs. Whoever joins meanwhile waits for the next list.
  void pause(Operation pending);
  /// Ends the stream for good, and returns those who followed it.
  Followers stop();
  void fail(Follower& follower, const core::Failure& failure);

  /// A copy, since handlers make followers join and leave. No name: all.
  [[nodiscard]] Followers followers(const std::string& name = {}) const;
  [[nodiscard]] Collection just(const std::string& name) const;
  [[nodiscard]] const ObjectClient& objects() const { return objects_; }
  [[nodiscard]] const core::Delivery& list_delivery() const { return delivery_; }
  [[nodiscard]] bool covers_namespace() const { return objects_.expected.name.empty(); }
  [[nodiscard]] bool is_live() const { return phase_ == Phase::live; }

 private:
  enum class Phase : std::uint8_t { idle, paused, listing, live, stopped };

  static void tell(Follower& follower, JsonSnapshot snapshot);
  void hear(Item item);
  void hear(ListEnd end);
  void hear(const core::Failure& failure) { on_failure(failure); }
  void catch_up(const std::shared_ptr<Follower>& follower);
  void drop(Follower& follower);

  ObjectClient objects_;
  core::Delivery delivery_;
  std::multimap<std::string, std::shared_ptr<Follower>> followers_;
  Phase phase_ = Phase::idle;
  Time::time_point progressed_;
  Operation stream_;
};

}  // namespace leasehold::detail
