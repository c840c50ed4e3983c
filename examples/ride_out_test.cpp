// Shows in virtual time that a leader with a ride-out keeps its term while the store is away.

#include <leasehold/background_elector.hpp>
#include <leasehold/testing/sandbox.hpp>

#include <chrono>
#include <iostream>

using namespace std::chrono_literals;

int main() {
  leasehold::testing::Sandbox sandbox;
  leasehold::BackgroundElector leader{sandbox.lease("billing", "a"), {}, {.ride_out = 10min}};
  sandbox.advance(1s);
  leasehold::BackgroundElector deputy{sandbox.lease("billing", "b"), {}, {.ride_out = 10min}};
  sandbox.advance(5s);

  const leasehold::Term term = leader.term();
  {
    const auto outage = sandbox.outage();
    sandbox.advance(5min);
  }
  std::cout << (term.valid() ? "the term has lasted\n" : "the term has ended\n");
  return term.valid() ? 0 : 1;
}
