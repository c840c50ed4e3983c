// Tests the outbox relay in virtual time, with no server and no sleep. It exits 0 if each message is published once, in
// order, though one replica loses its database and another stops in the middle of publishing.

#include <leasehold/shards.hpp>
#include <leasehold/testing/sleep.hpp>

#include "outbox_relay.hpp"

#include <algorithm>
#include <array>
#include <iostream>
#include <stdexcept>

namespace asio = boost::asio;
using namespace std::chrono_literals;

namespace {

constexpr std::uint32_t shard_count = 6;
constexpr std::int64_t messages_in_each = 100;

class World {
 public:
  /// Its database is down once `is_broken` is true.
  Relay relay_on(const leasehold::Shards& shards, const bool& is_broken) {
    const auto oldest_unsent = [this, &is_broken](leasehold::Shard shard) -> std::optional<Message> {
      if (is_broken) {
        throw std::runtime_error{"the database is down"};
      }
      const auto id = marked_.at(shard) * shard_count + shard;
      return marked_.at(shard) < messages_in_each ? std::optional{Message{id}} : std::nullopt;
    };
    return {shards.get_executor(), oldest_unsent, [this](const Message& sent) { ++marked_.at(shard_of(sent)); },
            [this](const Message& message) { return publish(message); }};
  }

  [[nodiscard]] bool each_was_published_once() const { return in_order_ && published_ == marked_ && all_are_sent(); }

  leasehold::testing::Sandbox sandbox;

 private:
  static std::size_t shard_of(const Message& message) { return static_cast<std::size_t>(message.id % shard_count); }

  /// The broker has the message at once, and says so 300 ms later.
  asio::awaitable<void> publish(const Message& message) {
    in_order_ = in_order_ && message.id / shard_count == published_.at(shard_of(message))++;
    const auto executor = co_await asio::this_coro::executor;
    co_await leasehold::testing::async_sleep(sandbox, executor, 300ms, asio::use_awaitable);
  }

  [[nodiscard]] bool all_are_sent() const {
    return std::ranges::all_of(marked_, [](std::int64_t sent) { return sent == messages_in_each; });
  }

  std::array<std::int64_t, shard_count> marked_{};
  std::array<std::int64_t, shard_count> published_{};
  bool in_order_ = true;
};

}  // namespace

int main() try {
  World world;
  const bool never = false;
  bool database_is_down = false;
  leasehold::Shards first{world.sandbox.open("first"), "outbox", {.count = shard_count}};
  leasehold::Shards second{world.sandbox.open("second"), "outbox", {.count = shard_count}};
  leasehold::Shards third{world.sandbox.open("third"), "outbox", {.count = shard_count}};
  for (leasehold::Shards* each : {&first, &second, &third}) {
    each->run_for_each(each->get_executor(), world.relay_on(*each, each == &third ? database_is_down : never));
    each->async_run([](auto) {});
  }
  world.sandbox.advance(5s);
  database_is_down = true;
  world.sandbox.advance(5s);
  second.stop();
  world.sandbox.advance(1min);
  first.stop();
  third.stop();
  world.sandbox.advance(1s);
  return world.each_was_published_once() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
