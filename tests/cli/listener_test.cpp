#include "cli/common/listener.hpp"

#include "catch.hpp"
#include "sockets.hpp"

#include <boost/asio/ip/tcp.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <filesystem>
#include <vector>

namespace test::listening {
namespace {

namespace cli = leasehold::cli;

cli::Answer echo_path(std::string_view path) { return {200, std::string{path}}; }

std::string read_to_end(Peer& peer) {
  std::string answer;
  for (auto more = peer.read_some(); !more.empty(); more = peer.read_some()) {
    answer += more;
  }
  return answer;
}

struct EchoServer {
  [[nodiscard]] std::string ask(const std::string& request) const {
    const auto peer = Peer::dial(port);
    peer->write(request);
    return read_to_end(*peer);
  }

  std::string host = "127.0.0.1";
  std::uint16_t port = free_port();
  std::chrono::milliseconds longest_connection = 1h;
  cli::Listener listener{{host, std::to_string(port)}, echo_path, longest_connection};
};

TEST_CASE("the listener answers GET and HEAD, and refuses the rest") {
  const EchoServer server{.host = GENERATE("127.0.0.1", "")};
  const std::string head =
      "HTTP/1.1 200 OK\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: 2\r\nAllow: GET, HEAD\r\n"
      "Cache-Control: no-store\r\nConnection: close\r\n\r\n";
  CHECK(server.ask("GET /a?b HTTP/1.1\r\nHost: h\r\n\r\n") == head + "/a");
  CHECK(server.ask("HEAD /a HTTP/1.0\r\n\r\n") == head);
  CHECK(server.ask("POST /a HTTP/1.1\r\nContent-Length: 9999999\r\n\r\nbody").starts_with("HTTP/1.1 405 "));
  for (const char* request : {"\x16\x03\n\n", "GET a HTTP/1.1\r\n\r\n", "GET /a HTTP/2.0\r\n\r\n"}) {
    CHECK(server.ask(request).starts_with("HTTP/1.1 400 "));
  }
}

TEST_CASE("the listener takes a head of 8 KiB, and no more") {
  const EchoServer server;
  const auto of_size = [](std::size_t size) {
    const auto start = "GET /" + std::string(4000, 'a') + " HTTP/1.1\r\nX: ";
    return start + std::string(size - start.size() - 4, 'b') + "\r\n\r\n";
  };
  CHECK(server.ask(of_size(8192)).starts_with("HTTP/1.1 200 "));
  CHECK(server.ask(of_size(8193)).starts_with("HTTP/1.1 431 "));
  CHECK(server.ask("GET /" + std::string(60'000, 'a')).starts_with("HTTP/1.1 431 "));
}

TEST_CASE("the listener drops the oldest of 33 connections, and no other") {
  const EchoServer server;
  std::vector<std::unique_ptr<Peer>> idle;
  while (idle.size() < 33) {
    idle.push_back(Peer::dial(server.port));
  }
  CHECK(idle[0]->read_some().empty());
  idle[1]->write("GET /a HTTP/1.1\r\n\r\n");
  CHECK(read_to_end(*idle[1]).ends_with("/a"));
}

TEST_CASE("the listener drops a silent connection when its time is up") {
  const EchoServer server{.longest_connection = 50ms};
  const auto start = std::chrono::steady_clock::now();
  CHECK(Peer::dial(server.port)->read_some().empty());
  CHECK(std::chrono::steady_clock::now() - start >= 50ms);
}

TEST_CASE("no child inherits a descriptor of the listener's") {
  const auto count_inherited = [] {
    int count = 0;
    for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
      count += ::fcntl(std::stoi(entry.path().filename()), F_GETFD) == 0 ? 1 : 0;
    }
    return count;
  };
  const int before = count_inherited();
  const EchoServer server;
  const auto idle = Peer::dial(server.port);
  CHECK(server.ask("GET /a HTTP/1.1\r\n\r\n").ends_with("/a"));
  CHECK(count_inherited() == before);
}

TEST_CASE("a listener that is out of descriptors does not spin, and recovers") {
  const EchoServer server;
  const int socket = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const auto peer = std::make_unique<Peer>(socket);
  const boost::asio::ip::tcp::endpoint address{boost::asio::ip::address_v4::loopback(), server.port};
  rlimit usual{};
  REQUIRE(::getrlimit(RLIMIT_NOFILE, &usual) == 0);
  const rlimit tight{0, usual.rlim_max};
  REQUIRE(::setrlimit(RLIMIT_NOFILE, &tight) == 0);
  CHECK(::connect(socket, address.data(), static_cast<socklen_t>(address.size())) == 0);
  // A thread that spins never gives up the processor of its own accord.
  const auto sleeps_of_other_threads = [] {
    rusage own{};
    rusage all{};
    ::getrusage(RUSAGE_THREAD, &own);
    ::getrusage(RUSAGE_SELF, &all);
    return all.ru_nvcsw - own.ru_nvcsw;  // NOLINT(cppcoreguidelines-pro-type-union-access)
  };
  const auto before = sleeps_of_other_threads();
  CHECK(eventually([&] { return sleeps_of_other_threads() >= before + 4; }));
  REQUIRE(::setrlimit(RLIMIT_NOFILE, &usual) == 0);
  peer->write("GET /a HTTP/1.1\r\n\r\n");
  CHECK(read_to_end(*peer).ends_with("/a"));
}

TEST_CASE("a listener says why it cannot listen") {
  const EchoServer server;
  CHECK_THROWS_WITH((EchoServer{.port = server.port}), contains("cannot listen on") && contains("in use"));
}

}  // namespace
}  // namespace test::listening
