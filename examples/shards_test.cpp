// Tests a rebalancing in virtual time, with no server. It exits 0 if the shards end up where they should.

#include <leasehold/shards.hpp>
#include <leasehold/testing/sandbox.hpp>

#include <iostream>

using namespace std::chrono_literals;

int main() try {
  leasehold::testing::Sandbox sandbox;
  leasehold::Shards first{sandbox.open("first"), "orders", {.count = 8}};
  leasehold::Shards second{sandbox.open("second"), "orders", {.count = 8}};
  first.async_run([](auto) {});
  second.async_run([](auto) {});
  sandbox.advance(5s);
  const bool shared = first.status().owned == 4;

  const auto cut = sandbox.partition("second");
  sandbox.advance(20s);
  const bool taken_over = first.status().owned == 8;
  return shared && taken_over ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
