// Exits 0 if the library's types format with fmt, or with std::format where no fmt is asked for.

#ifdef WITH_FMT
#include <fmt/format.h>
namespace formatting = fmt;
#else
#include <format>
namespace formatting = std;
#endif

#include <leasehold/format.hpp>
#include <leasehold/status.hpp>

int main() {
  const auto text =
      formatting::format("{:>9}|{}|{}|{}", leasehold::StopReason::yielded, leasehold::Status::State::leading,
                         leasehold::Leader{"a"}, leasehold::TermEnd{.detail = "why"});
  return text == R"(  yielded|leading|"a"|released (stopped): why)" ? 0 : 1;
}
