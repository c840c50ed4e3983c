#include "common/endpoints.hpp"

#include <leasehold/metrics.hpp>

#include "common/output.hpp"

#include <algorithm>

namespace leasehold::cli {
namespace {

Answer health_of(const std::vector<Status>& statuses) {
  const auto stuck = std::ranges::find_if_not(statuses, &Status::healthy);
  return stuck == statuses.end() ? Answer{200, "ok\n"} : Answer{503, stuck->lease + ": " + stuck->stuck + "\n"};
}

Answer leader_of(const std::string& name, const Status& status) {
  const Json report{{"lease", name},
                    {"leader", status.leader.identity},
                    {"value", status.leader.value},
                    {"identity", status.identity},
                    {"leading", status.leading()}};
  return {200, to_line(with_token(report, status.token)), "application/json"};
}

}  // namespace

Answer answer_request(std::string_view path, const std::vector<std::string>& names, const std::vector<Status>& statuses,
                      std::size_t usual) {
  if (path == "/metrics") {
    return {200, to_prometheus(statuses), "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (path == "/healthz") {
    return health_of(statuses);
  }
  const auto route = path.substr(0, path.find('/', 1));
  const auto name = route == path ? names.begin() + static_cast<std::ptrdiff_t>(usual)
                                  : std::ranges::find(names, path.substr(route.size() + 1));
  if ((route != "/leader" && route != "/readyz") || name == names.end()) {
    return {404,
            "Try /metrics, /healthz, /leader or /readyz. The last two take /NAME for another Lease than the first.\n"};
  }
  const Status& status = statuses.at(static_cast<std::size_t>(name - names.begin()));
  if (route == "/leader") {
    return leader_of(*name, status);
  }
  // No new traffic is wanted once the work is draining.
  return status.state == Status::State::leading ? Answer{200, "leading\n"} : Answer{503, "not leading\n"};
}

}  // namespace leasehold::cli
