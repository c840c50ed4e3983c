// How a service tests its own failover, with no cluster and no sleep. Any test framework will do in place of `check`.

#include <leasehold/background_elector.hpp>
#include <leasehold/testing/manual_term.hpp>
#include <leasehold/testing/sandbox.hpp>

#include <iostream>
#include <source_location>
#include <stdexcept>

using namespace std::chrono_literals;

namespace {

/// The code under test: it sends invoices one by one, for as long as it leads.
int send_invoices(const leasehold::Term& term, int count, const std::function<void(int)>& send) {
  const auto guard = term.keep();
  int sent = 0;
  while (guard && sent < count && term.valid()) {
    send(++sent);
  }
  return sent;
}

void check(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds) {
    throw std::runtime_error{"the check on line " + std::to_string(where.line()) + " fails"};
  }
}

void we_lose_leadership_in_mid_job() {
  leasehold::testing::Sandbox sandbox;
  const leasehold::BackgroundElector elector{sandbox.lease("billing")};
  sandbox.add_rival("billing");
  const int sent = send_invoices(elector.term(), 10, [&](int invoice) {
    if (invoice == 3) {
      sandbox.expire("billing");
    }
  });
  check(sent == 3 && sandbox.holder("billing") == "rival");
}

void a_short_partition_costs_nothing() {
  leasehold::testing::Sandbox sandbox;
  const leasehold::BackgroundElector elector{sandbox.lease("billing")};
  const auto cut = sandbox.partition();
  sandbox.advance(7s);
  check(elector.leading());
}

void a_stop_lets_the_job_finish() {
  leasehold::testing::ManualTerm leadership;
  check(send_invoices(leadership.term(), 10, [&](int) { leadership.begin_stop(); }) == 10);
  check(leadership.drained());
}

}  // namespace

int main() try {
  we_lose_leadership_in_mid_job();
  a_short_partition_costs_nothing();
  a_stop_lets_the_job_finish();
  std::cout << "3 tests pass\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
