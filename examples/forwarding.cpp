// Every replica takes requests, and a follower passes them to the leader, whose port it learns from the Lease.
// Usage: forwarding PORT    serves one line per connection, on loopback
//        forwarding         prints the leader's port, as a client with read-only permissions would find it

#include <leasehold/background_elector.hpp>
#include <leasehold/background_observer.hpp>
#include <leasehold/kubernetes/lease.hpp>

#include "line_server.hpp"

#include <iostream>

using namespace std::chrono_literals;

namespace {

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
  const LineServer server{port};
  const leasehold::BackgroundElector elector{
      leasehold::lease("billing"), {}, {.identity = "at-" + port, .value = port}};
  server.serve_until_signalled([&](const std::string& request) { return answer(elector, request); });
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
