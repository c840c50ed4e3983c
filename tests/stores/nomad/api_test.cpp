#include <leasehold/nomad/variable_lock.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "fake_server.hpp"

namespace test {
namespace {

TEST_CASE("only Nomad can say that a Variable is missing, and its errors never repeat the token") {
  const auto read = [](const std::string& response) {
    const Listener server{[&](Peer& peer) { peer.read_request().empty() || peer.write(response); }};
    boost::asio::io_context io;
    const leasehold::nomad::Client client{
        io.get_executor(), {.address = "http://127.0.0.1:" + std::to_string(server.port()), .token = "very-secret"}};
    return LockDriver{io, std::make_unique<leasehold::nomad::VariableLock>(client, "x")}.read();
  };
  CHECK(is_missing(read(http_response(404, "variable not found", "x-NOMAD-index: 5\r\n"))));
  for (const auto& nonsense : {http_response(404, "Not Found"), http_response(200, "{}"), http_response(200, "<html>"),
                               http_response(307, "")}) {
    CHECK(failure_in(read(nonsense)).code == leasehold::Errc::bad_reply);
  }
  const auto failure = failure_in(read("HTTP/1.1 500 \r\nContent-Type: text/plain\r\n\r\nno leader for very-secret"));
  CHECK(failure.maybe_applied);
  CHECK_THAT(failure.diagnostic, contains("no leader for ***") && !contains("secret"));
}

TEST_CASE("Nomad's basic authentication is sent beside the token, which is reloaded when the Task API fails it") {
  const FakeServer server{[](Peer& peer, const std::string&) {
    return peer.write(http_response(500, "Server error authenticating request\n"));
  }};
  const Scratch files;
  const Variable authentication{"NOMAD_HTTP_AUTH", "user:password"};
  auto config = leasehold::nomad::load_config();
  config.address = server.config().server;
  config.certificate_authority = server.config().certificate_authority;
  config.token_file = files.write("token", "expired");
  boost::asio::io_context io;
  LockDriver lease{
      io, std::make_unique<leasehold::nomad::VariableLock>(leasehold::nomad::Client{io.get_executor(), config}, "x")};

  files.write("token", "renewed");
  CHECK_THAT(failure_in(lease.read()).diagnostic,
             contains("could not authenticate the token") && !contains("NOMAD_REGION"));
  CHECK_THAT(server.requests().back(), contains("X-Nomad-Token: expired") && contains("Basic dXNlcjpwYXNzd29yZA=="));
  CHECK(eventually([&] { return lease.read(), server.requests().back().find("Token: renewed") != std::string::npos; },
                   5s));
}

}  // namespace
}  // namespace test
