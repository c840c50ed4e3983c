#pragma once

#include <leasehold/leasehold.h>
#include <leasehold/operation.hpp>
#include <leasehold/store_source.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "support/this_process.hpp"

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

struct leasehold_store {
  /// A sandbox knows a replica by its identity.
  std::function<leasehold::StoreSource(const std::string& identity)> source_for;

  // The rest is for a sandbox, which its recipes keep alive.
  std::shared_ptr<leasehold::testing::Sandbox> sandbox{};
  leasehold::detail::ProcessTag home = leasehold::detail::this_process();
  std::mutex mutex{};
  std::set<std::string> identities{};
  std::map<std::string, leasehold::Operation> faults{};
};
