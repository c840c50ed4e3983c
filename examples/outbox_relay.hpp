#pragma once

// The work of an outbox relay: it publishes each shard's messages in order. outbox.cpp runs it, and outbox_test.cpp
// tests it.

#include <leasehold/blocking.hpp>
#include <leasehold/core/shard.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

struct Message {
  std::int64_t id = 0;
  std::string body{};
};

struct Relay {
  /// Where the two calls to the database run, since they block.
  boost::asio::any_io_executor pool;
  std::function<std::optional<Message>(leasehold::Shard)> oldest_unsent;
  std::function<void(const Message&)> mark_sent;
  std::function<boost::asio::awaitable<void>(const Message&)> publish;

  boost::asio::awaitable<void> operator()(leasehold::Shard shard, leasehold::Term term) const {
    using namespace std::chrono_literals;
    for (auto pause = 0ms; co_await leasehold::idle_for(term, pause);) {
      const auto message = co_await leasehold::call_blocking(pool, [&] { return oldest_unsent(shard); });
      if (message && term.valid()) {
        co_await publish(*message);
        co_await leasehold::call_blocking(pool, [&] { mark_sent(*message); });
      }
      pause = message ? 0ms : 500ms;
    }
  }
};
