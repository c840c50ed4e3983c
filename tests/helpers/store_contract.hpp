#pragma once

#include <leasehold/store.hpp>

#include <functional>

namespace test {

/// A store with no Leases in it.
struct StoreUnderTest {
  leasehold::StoreSource source;
  /// Deletes the Lease "x" as an operator would.
  std::function<void()> erase;
  /// It gives every write a version, and tells a watcher only the latest state.
  bool skips_states = false;
  bool compares_uids = true;
};

/// The contracts of Lock, Directory and Store, and each recipe, as sections of the calling test.
void check_store_contract(const StoreUnderTest& store);

/// Stops and destroys electors from inside each callback and at random moments, on several threads.
void check_elector_lifetimes(const std::function<StoreUnderTest()>& new_store);

}  // namespace test
