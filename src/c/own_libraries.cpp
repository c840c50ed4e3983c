// Only for a library that carries OpenSSL, yaml-cpp and the C++ runtime inside it.

namespace leasehold::c {

/// Debian's archive of yaml-cpp is made for programs, so it cannot reach glibc's flag of this name from a shared
/// library. Zero says that there may be threads, and here there always are.
[[gnu::visibility("hidden"), gnu::used]] char is_single_threaded asm("__libc_single_threaded") = 0;

}  // namespace leasehold::c
