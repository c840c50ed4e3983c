#pragma once

#include <leasehold/core/record.hpp>

#include "http/tls.hpp"
#include "support/async.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace leasehold::detail::http {

/// A TCP or Unix socket under up to two layers of TLS: a proxy's and a server's. It sets no time-outs.
///
/// Destroying it closes the socket, and no handler is called afterwards. That may be inside a handler.
class Stream {
 public:
  using Done = std::function<void(std::optional<core::Failure>)>;

  struct Receiver {
    std::function<void(std::string_view)> on_bytes{};
    std::function<void(core::Failure)> on_close{};
  };

  explicit Stream(const Executor& executor);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// `address` is an IP address, or an absolute path that fits a socket's.
  void connect(const std::string& address, std::uint16_t port, Done done);

  /// The IP address of this end, or empty.
  [[nodiscard]] std::string local_address() const;

  /// Adds a layer. Call it while nothing is being received.
  void start_tls(const TlsContext& context, const std::string& name, Done done);

  /// Reads without pause, so that even an idle stream notices a close. It replaces the previous receiver.
  void receive(Receiver receiver);

  /// Call it from on_bytes.
  void stop_receiving();

  /// Sends after what is already being sent. A failure shows as a close.
  void send(std::string_view bytes);

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace leasehold::detail::http
