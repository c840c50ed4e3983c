// Loaded into a replica with LD_PRELOAD, to give it a DNS and a wall clock that a test can change.

#include <dlfcn.h>
#include <netdb.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>
#include <string_view>

namespace {

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

std::ifstream file_in(const char* variable) {
  const char* path = std::getenv(variable);
  return std::ifstream{path == nullptr ? "" : path};
}

}  // namespace

/// "api.test" has the addresses in the file TEST_ADDRESSES, where the word "hang" never answers.
extern "C" int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** result) {
  static auto* const real = original<decltype(getaddrinfo)>("getaddrinfo");
  if (host == nullptr || std::string_view{host} != "api.test") {
    return real(host, service, hints, result);
  }
  *result = nullptr;
  addrinfo** tail = result;
  auto file = file_in("TEST_ADDRESSES");
  for (std::string address; file >> address;) {
    if (address == "hang") {
      ::sleep(3600);
    } else if (real(address.c_str(), service, hints, tail) == 0) {
      while (*tail != nullptr) {
        tail = &(*tail)->ai_next;
      }
    }
  }
  return *result == nullptr ? EAI_NONAME : 0;
}

/// The time of day is off by the seconds in the file TEST_WALL_OFFSET.
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static auto* const real = original<int(clockid_t, timespec*)>("clock_gettime");
  const int status = real(clock, time);
  if (std::time_t offset_s = 0; clock == CLOCK_REALTIME && file_in("TEST_WALL_OFFSET") >> offset_s) {
    time->tv_sec += offset_s;
  }
  return status;
}
