#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <thread>

namespace leasehold::cli {

struct ListenAddress {
  /// Empty: every address of this machine.
  std::string host{};
  std::string port{};

  /// Throws Error with Errc::invalid_options.
  static ListenAddress parse(std::string_view text);
};

struct Answer {
  int status = 0;
  std::string body{};
  std::string_view content_type = "text/plain; charset=utf-8";
};

/// Answers GET and HEAD, one request to a connection. It has a thread of its own, so that no client can hold up an
/// election, and a stuck election can still be reported.
class Listener {
 public:
  /// Takes a path without its query.
  using Handler = std::function<Answer(std::string_view path)>;

  /// Throws if it cannot listen.
  Listener(const ListenAddress& address, Handler handler,
           std::chrono::milliseconds longest_connection = std::chrono::seconds{5});
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

 private:
  class Connection;

  void accept();

  Handler handler_;
  std::chrono::milliseconds longest_connection_;
  boost::asio::io_context io_;
  boost::asio::posix::stream_descriptor socket_;
  std::list<std::weak_ptr<Connection>> connections_;
  std::thread thread_;
};

}  // namespace leasehold::cli
