#pragma once

#include "http/message.hpp"

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace leasehold::detail::http {

/// Reads one HTTP/1 response out of bytes that are cut anywhere, in bounded memory.
class ReplyParser {
 public:
  /// With `lines`, the body of a 200 is for take_line(), and may be endless.
  explicit ReplyParser(bool lines);
  ReplyParser(const ReplyParser&) = delete;
  ReplyParser& operator=(const ReplyParser&) = delete;
  ~ReplyParser();

  /// Returns a Failure if the bytes are not HTTP, or pass a limit.
  std::optional<core::Failure> feed(std::string_view bytes);

  /// The peer has closed, which is how a body of unstated length ends.
  void end_of_input();

  [[nodiscard]] bool has_head() const;
  [[nodiscard]] bool is_streaming() const;
  [[nodiscard]] bool is_done() const;
  /// Whether the connection can carry another request.
  [[nodiscard]] bool leaves_connection_clean() const;

  /// The next whole line of a stream, without its line feed.
  std::optional<std::string> take_line();
  [[nodiscard]] bool has_partial_line() const;

  /// Call once it has a head.
  Response take_response();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace leasehold::detail::http
