#pragma once

#include <functional>
#include <memory>

namespace leasehold {

class Lock;
struct LockContext;

/// Names a Lease and its store with no need for Asio: see lease() and StoreSource::lease().
///
/// For a store of your own, include lock.hpp and return a Lock on the context's executor. A copy of the function is
/// kept for as long as that Lock.
using LockSource = std::function<std::unique_ptr<Lock>(const LockContext&)>;

}  // namespace leasehold
