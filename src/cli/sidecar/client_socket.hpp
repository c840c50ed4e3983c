#pragma once

#include <leasehold/log.hpp>
#include <leasehold/term.hpp>

#include "common/output.hpp"
#include "sidecar/client_connection.hpp"
#include "sidecar/socket_file.hpp"

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace leasehold::cli {

/// Throws Error unless a sidecar can run with these flags.
void check_sidecar(const std::string& path, bool has_witness_directory);

/// Whether `given`, from a client, is exactly `token`.
bool is_token(const Json& given, std::uint64_t token);

/// Never later than the term's end, on CLOCK_BOOTTIME.
std::chrono::nanoseconds deadline_of(const Term& term);

/// A sidecar's socket, which serves one client at a time (rule 34).
class ClientSocket {
 public:
  struct Handlers {
    std::function<void()> on_connected{};
    std::function<void(Json& message)> on_message{};
    std::function<void()> on_closed{};
  };

  /// `requests` completes "Send", for a client that has sent something else. Throws std::runtime_error.
  ClientSocket(boost::asio::io_context& io, const std::string& path, Logger logger, std::string requests,
               Handlers handlers);

  void await_client();
  /// Leaves no work on the context.
  void close();
  [[nodiscard]] bool is_open() const { return listener_.is_open(); }

  /// Null if there is none.
  [[nodiscard]] ClientConnection* client() const { return client_.get(); }

  void send(const Json& line);
  /// Adds the term's deadline to the line.
  void send_deadline(Json line, const Term& term);
  [[nodiscard]] std::chrono::nanoseconds last_deadline() const { return last_deadline_; }

  /// For the work of a client that has closed without saying "drained". It replaces an earlier wait.
  void await_last_deadline(std::function<void()> handler);

  /// `fault` completes "a line from the client".
  void report_bad_line(const std::string& fault);

 private:
  void admit(detail::Descriptor socket);
  void on_line(std::string_view line);

  boost::asio::io_context& io_;
  Logger logger_;
  std::string requests_;
  Handlers handlers_;
  SocketFile file_;
  boost::asio::posix::stream_descriptor listener_;
  boost::asio::steady_timer accept_pause_{io_};
  boost::asio::steady_timer deadline_wait_{io_};
  std::shared_ptr<ClientConnection> client_;
  std::size_t bad_lines_ = 0;
  std::chrono::nanoseconds last_deadline_{};
};

}  // namespace leasehold::cli
