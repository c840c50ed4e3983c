#include "common/ride_flags.hpp"

#include "common/usage.hpp"

#include <utility>
#include <vector>

namespace leasehold::cli {

RideOut ride_out_from(const RideFlags& flags, const Timings& timings, DeputiesPrinter print) {
  const auto on_deputies = [print = std::move(print)](const std::string& lease, const std::vector<std::string>& all) {
    std::string sentence =
        all.empty() ? "there is no deputy" : (all.size() == 1 ? "the deputy is" : "the deputies are");
    for (const std::string& identity : all) {
      sentence += (&identity == &all.front() ? " " : " and ") + quote(identity);
    }
    print(lease.substr(lease.rfind('/') + 1), {{"event", "deputies"}, {"identities", all}}, sentence);
  };
  RideOut ride_out{flags.longest.value_or(std::chrono::nanoseconds{}), flags.peer_address, on_deputies};
  check_timings(timings, ride_out);
  return ride_out;
}

}  // namespace leasehold::cli
