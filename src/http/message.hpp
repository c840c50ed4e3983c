#pragma once

#include <leasehold/core/record.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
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

struct Request {
  Method method = Method::get;
  /// Path and query, percent-encoded, below the server's own path.
  std::string target{};
  /// JSON, or empty.
  std::string body{};
  Headers headers{};
  /// For the whole exchange; for a stream, until its head, and for each line from its first byte.
  std::chrono::nanoseconds timeout{};
  bool fresh_connection = false;
  /// If above zero, a 200's body is a stream of lines, which is dropped after this long.
  std::chrono::nanoseconds stream_lifetime{};
};

struct Response {
  unsigned status = 0;
  std::string content_type{};
  std::chrono::seconds retry_after{};
  std::string body{};
};

using Outcome = std::variant<Response, core::Failure>;

struct Handlers {
  /// Called once. A stream that stops, however abruptly, ends in its 200.
  std::function<void(Outcome)> on_end{};
  std::function<void(std::string_view)> on_line{};
};

}  // namespace leasehold::detail::http
