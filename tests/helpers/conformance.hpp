#pragma once

#include <leasehold/lock.hpp>

#include <boost/asio/io_context.hpp>

#include <functional>
#include <memory>
#include <string>

namespace test {

struct Store {
  std::function<std::unique_ptr<leasehold::Lock>(boost::asio::io_context&)> make_lock;
  /// Deletes the Lease as an operator would.
  std::function<void()> erase;
  /// Nomad gives every write a version, compares only that, and tells a watcher only the latest state.
  bool is_like_nomad = false;
};

/// The contract of Lock, as sections of the calling test. The Lease must be missing at first.
void check_lock_contract(const Store& store);

/// Stops and destroys electors from inside each callback and at random moments, on several threads.
void check_elector_lifetimes(const std::function<Store()>& new_lease);

}  // namespace test
