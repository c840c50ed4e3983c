#include "cli/endpoints.hpp"

#include <leasehold/metrics.hpp>

#include "cli/output.hpp"

#include <algorithm>

namespace leasehold::cli {
namespace {

Answer metrics_of(const std::deque<Elector>& electors) {
  std::vector<Status> statuses(electors.size());
  std::ranges::transform(electors, statuses.begin(), &Elector::status);
  return {200, to_prometheus(statuses), "text/plain; version=0.0.4; charset=utf-8"};
}

Answer health_of(const std::deque<Elector>& electors) {
  for (const Elector& elector : electors) {
    if (const Status status = elector.status(); !status.healthy()) {
      return {503, status.lease + ": " + status.stuck + "\n"};
    }
  }
  return {200, "ok\n"};
}

Answer leader_of(const std::string& name, const Status& status) {
  const Json report{{"lease", name},
                    {"leader", status.leader.identity},
                    {"value", status.leader.value},
                    {"identity", status.identity},
                    {"leading", status.leading()},
                    {"token", status.token}};
  return {200, to_line(report), "application/json"};
}

}  // namespace

Answer answer_request(std::string_view path, const std::vector<std::string>& names,
                      const std::deque<Elector>& electors) {
  if (path == "/metrics") {
    return metrics_of(electors);
  }
  if (path == "/healthz") {
    return health_of(electors);
  }
  const auto route = path.substr(0, path.find('/', 1));
  const auto name = route == path ? names.begin() : std::ranges::find(names, path.substr(route.size() + 1));
  if ((route != "/leader" && route != "/readyz") || name == names.end()) {
    return {404,
            "Try /metrics, /healthz, /leader or /readyz. The last two take /NAME for another Lease than the first.\n"};
  }
  const Status status = electors.at(static_cast<std::size_t>(name - names.begin())).status();
  if (route == "/leader") {
    return leader_of(*name, status);
  }
  // No new traffic is wanted once the work is draining.
  return status.state == Status::State::leading ? Answer{200, "leading\n"} : Answer{503, "not leading\n"};
}

}  // namespace leasehold::cli
