#pragma once

#include <atomic>
#include <cstdlib>

namespace leasehold::detail {

/// What stops the library's own threads at exit(), if it has started any.
inline std::atomic<void (*)()> exit_hook;

/// Has exit_hook called before every exit handler and static destructor that is registered by now.
inline bool put_exit_hook_first() {
  return std::atexit([] {
           if (const auto hook = exit_hook.load()) {
             hook();
           }
         }) == 0;
}

}  // namespace leasehold::detail
