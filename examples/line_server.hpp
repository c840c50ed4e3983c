#pragma once

// Stands for your RPC library: one line each way on a connection, on loopback.

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <functional>
#include <string>
#include <system_error>
#include <thread>

class Socket {
 public:
  explicit Socket(int number = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) : number_{number} {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { ::close(number_); }

  [[nodiscard]] bool listen(const std::string& port) const {
    const int on = 1;
    ::setsockopt(number_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    return at(port, ::bind) && ::listen(number_, 16) == 0;
  }

  [[nodiscard]] bool connect(const std::string& port) const { return at(port, ::connect); }
  [[nodiscard]] int accept() const { return ::accept4(number_, nullptr, nullptr, SOCK_CLOEXEC); }
  void shut_down() const { ::shutdown(number_, SHUT_RDWR); }
  void write_line(const std::string& line) const {
    ::send(number_, (line + "\n").data(), line.size() + 1, MSG_NOSIGNAL);
  }

  [[nodiscard]] std::string read_line() const {
    const timeval timeout{2, 0};
    ::setsockopt(number_, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    std::string line;
    for (char letter = 0; line.size() < 1000 && ::read(number_, &letter, 1) == 1 && letter != '\n';) {
      line += letter;
    }
    return line;
  }

 private:
  bool at(const std::string& port, int (*use)(int, const sockaddr*, socklen_t)) const {
    std::uint16_t number = 0;
    std::from_chars(port.data(), port.data() + port.size(), number);
    const sockaddr_in address{AF_INET, htons(number), {htonl(INADDR_LOOPBACK)}, {}};
    return number != 0 && use(number_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  }

  int number_;
};

class LineServer {
 public:
  explicit LineServer(const std::string& port) {
    if (!listener_.listen(port)) {
      throw std::system_error{errno, std::generic_category(), "cannot listen on that port"};
    }
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  /// Answers requests, one at a time, until SIGINT or SIGTERM.
  void serve_until_signalled(const std::function<std::string(const std::string&)>& answer) const {
    const std::jthread server{[&] {
      for (int number = listener_.accept(); number >= 0; number = listener_.accept()) {
        const Socket client{number};
        client.write_line(answer(client.read_line()));
      }
    }};
    int signal = 0;
    sigwait(&signals_, &signal);
    listener_.shut_down();
  }

 private:
  Socket listener_;
  sigset_t signals_{};
};
