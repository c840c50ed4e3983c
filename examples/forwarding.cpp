// Every replica takes requests, and a follower passes them to the leader, whose port it learns from the Lease.
// Usage: forwarding PORT    serves one line per connection, on loopback
//        forwarding         prints the leader's port, as a client with read-only permissions would find it

#include <leasehold/background_elector.hpp>
#include <leasehold/background_observer.hpp>
#include <leasehold/kubernetes/lease.hpp>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <iostream>
#include <system_error>
#include <thread>

using namespace std::chrono_literals;

namespace {

/// Stands for your RPC library.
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

std::string answer(const leasehold::ElectorControl& elector, const std::string& request) {
  if (const auto guard = elector.term().keep()) {
    return elector.identity() + " handled " + request;
  }
  // The leader may have changed by now. So pass a request on only once, and let the client try again.
  const Socket leader;
  if (request.starts_with('>') || elector.leader().identity == elector.identity() ||
      !leader.connect(elector.leader().value)) {
    return "no leader, try again";
  }
  leader.write_line(">" + request);
  return leader.read_line();
}

int serve(const std::string& port) {
  const Socket listener;
  if (!listener.listen(port)) {
    throw std::system_error{errno, std::generic_category(), "cannot listen on that port"};
  }
  sigset_t signals{};
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const leasehold::BackgroundElector elector{
      leasehold::lease("billing"), {}, {.identity = "at-" + port, .value = port}};
  const std::jthread server{[&] {
    for (int number = listener.accept(); number >= 0; number = listener.accept()) {
      const Socket client{number};
      client.write_line(answer(elector, client.read_line()));
    }
  }};
  int signal = 0;
  sigwait(&signals, &signal);
  listener.shut_down();
  return 0;
}

int find_leader() {
  const leasehold::BackgroundObserver observer{leasehold::lease("billing")};
  const leasehold::Leader leader = observer.wait_for_leader(10s);
  std::cout << leader.value << '\n';
  return leader.identity.empty() ? 1 : 0;
}

}  // namespace

int main(int count, char** words) try {
  return count > 1 ? serve(words[1]) : find_leader();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
