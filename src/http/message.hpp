#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/record.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace leasehold::detail::http {

/// etcd stores no object over 1.5 MiB, and an API server's headers come to well under 1 KiB.
inline constexpr std::size_t largest_body_bytes = std::size_t{4} << 20U;
inline constexpr std::size_t longest_line_bytes = largest_body_bytes;
inline constexpr std::size_t largest_head_bytes = std::size_t{32} << 10U;

enum class Method : std::uint8_t { get, put, post, erase };

using Headers = std::vector<std::pair<std::string, std::string>>;

/// The order in which waiting requests get a connection.
enum class Priority : std::uint8_t { urgent, normal, background };

inline std::uint64_t new_sender() {
  static std::atomic<std::uint64_t> count;
  return ++count;
}

struct Request {
  Method method = Method::get;
  /// Path and query, percent-encoded, below the server's own path.
  std::string target{};
  /// JSON, or empty.
  std::string body{};
  /// Shared, since thousands of requests may be waiting with the same credential.
  std::shared_ptr<const Headers> headers{};
  /// For the whole exchange; for a stream, until its head, and for each line from its first byte.
  std::chrono::nanoseconds timeout{};
  bool fresh_connection = false;
  bool last_chance = false;
  bool awaits_login = false;
  /// If above zero, a 200's body is a stream of lines, which is dropped after this long.
  std::chrono::nanoseconds stream_lifetime{};
  /// The server holds the answer back until it has news.
  bool long_poll = false;
  Priority priority = Priority::normal;
  /// If not 0, the request overtakes any earlier one with the same sender and method.
  std::uint64_t sender = 0;
};

inline Request request_for(Method method, std::string target, const core::Delivery& delivery) {
  return {.method = method,
          .target = std::move(target),
          .timeout = delivery.timeout,
          .fresh_connection = delivery.fresh_connection,
          .last_chance = delivery.last_chance,
          .awaits_login = delivery.awaits_login,
          .priority = delivery.urgent ? Priority::urgent : Priority::normal};
}

struct Response {
  unsigned status = 0;
  std::string content_type{};
  std::chrono::seconds retry_after{};
  std::string body{};
  /// The headers whose names begin with `x-`, with the names in lower case.
  Headers extensions{};

  /// Empty if it is absent.
  [[nodiscard]] std::string extension(std::string_view name) const {
    const auto found = std::ranges::find(extensions, name, &Headers::value_type::first);
    return found == extensions.end() ? std::string{} : found->second;
  }
};

using Outcome = std::variant<Response, core::Failure>;

struct Handlers {
  /// Called once. A stream that stops, however abruptly, ends in its 200.
  std::function<void(Outcome)> on_end{};
  std::function<void(std::string_view)> on_line{};
};

}  // namespace leasehold::detail::http
