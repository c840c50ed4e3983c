#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace leasehold::detail {

/// Tells a process from those that it was forked from, even where they have the same process id.
enum class ProcessTag : std::uint64_t { none };  // NOLINT(performance-enum-size): the other values are counted.

/// Takes no lock and makes no system call, after the first time.
ProcessTag this_process() noexcept;

/// The one `Object` of this process. It is never destroyed, since our threads may run on during exit(), and a forked
/// child gets a new one, since the threads that used the parent's are not there.
template <class Object>
Object& one_for_this_process() {
  struct Holder {
    ProcessTag home = this_process();
    Object object{};
    /// The parent's, so that a leak checker does not count it.
    Holder* inherited = nullptr;
  };
  static std::atomic<Holder*> holder;
  Holder* present = holder;
  if (present == nullptr || present->home != this_process()) {
    auto fresh = std::make_unique<Holder>();
    fresh->inherited = present;
    if (holder.compare_exchange_strong(present, fresh.get())) {
      present = fresh.release();
    }
  }
  return present->object;
}

}  // namespace leasehold::detail
