#include "support/this_process.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <new>

namespace leasehold::detail {
namespace {

/// The kernel clears this page in every child, also in one made by clone() or _Fork(), which run no fork handler.
/// The handler is for emulators and sandboxes that ignore the advice.
std::atomic<ProcessTag>& tag_cleared_by_fork() noexcept {
  static std::atomic<ProcessTag>* const tag = [] {
    static std::atomic<ProcessTag> unless_out_of_memory;
    constexpr std::size_t size = sizeof unless_out_of_memory;
    void* page = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ::madvise(page, size, MADV_WIPEONFORK);
    ::pthread_atfork(nullptr, nullptr, [] { tag_cleared_by_fork() = ProcessTag::none; });
    return page == MAP_FAILED ? &unless_out_of_memory : new (page) std::atomic<ProcessTag>;
  }();
  return *tag;
}

}  // namespace

ProcessTag this_process() noexcept {
  // A child inherits the count, so its tag is higher than those of all its ancestors.
  static std::atomic<std::uint64_t> count;
  std::atomic<ProcessTag>& tag = tag_cleared_by_fork();
  if (auto present = tag.load(); present == ProcessTag::none) {
    tag.compare_exchange_strong(present, ProcessTag{++count});
  }
  return tag;
}

}  // namespace leasehold::detail
