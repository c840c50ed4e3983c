// The shipped alerts and dashboard, on a real Prometheus that scrapes real replicas.

#include "catch.hpp"
#include "file_contest.hpp"
#include "sockets.hpp"

#include <list>
#include <regex>
#include <set>

namespace test {
namespace {

class Monitored {
 public:
  Process& start(const Words& command, const Words& last = {}) {
    const std::string address = "127.0.0.1:" + std::to_string(free_port());
    targets_.push_back(address);
    return processes_.emplace_back(Words{LEASEHOLD_COMMAND} + command + store_.store_flags() +
                                   Words{"--listen", address} + last);
  }

  void start_prometheus() {
    const Json scrape{{"job_name", "replicas"},
                      {"static_configs", {{{"targets", targets_}, {"labels", {{"namespace", "n"}}}}}}};
    const Json config{{"global", {{"scrape_interval", "500ms"}, {"evaluation_interval", "500ms"}}},
                      {"rule_files", {LEASEHOLD_SOURCE "/examples/deploy/alerts.yaml"}},
                      {"scrape_configs", {scrape}}};
    processes_.emplace_back(Words{"prometheus", "--config.file", store_.files().write("prometheus.yaml", config.dump()),
                                  "--storage.tsdb.path", store_.files() / "data", "--web.listen-address", address_});
  }

  [[nodiscard]] Json ask(const std::string& path, const std::string& query = "") const {
    const auto answer =
        run({"curl", "-sG", "--data-urlencode", "query=" + query, "http://" + address_ + "/api/v1/" + path});
    return answer.out.starts_with('{') ? member(leasehold::detail::parse_json(answer.out), "data") : Json{};
  }

  [[nodiscard]] bool finds(const std::string& query) const { return !member(ask("query", query), "result").empty(); }

  /// Pending or firing.
  [[nodiscard]] std::set<std::string> alerts() const {
    std::set<std::string> names;
    const Json data = ask("alerts");
    for (const Json& alert : member(data, "alerts")) {
      names.insert(text_of(member(alert, "labels"), "alertname"));
    }
    return names;
  }

 private:
  FileContest store_;
  std::string address_ = "127.0.0.1:" + std::to_string(free_port());
  Words targets_;
  std::list<Process> processes_;
};

TEST_CASE("every panel has data, no alert is raised for healthy recipes, and some are for sick ones", "[monitoring]") {
  if (!have_program("prometheus")) {
    return;
  }
  Monitored service;
  for (int count = 0; count < 2; ++count) {
    service.start({"elect", "--name=billing", "--ride-out=1m"});
  }
  service.start({"elect", "--name=encode", "--slots=3"});
  auto& scheduler = service.start({"run", "--name=report", "--every=1s"}, {"--", "true"});
  auto& member = service.start({"shards", "--name=orders", "--count=8"});
  REQUIRE(eventually([&] { return occurrences(member.out(), "\n") >= 8; }));
  service.start_prometheus();

  Json dashboard = leasehold::detail::parse_json(read_file(LEASEHOLD_SOURCE "/examples/deploy/dashboard.json"));
  std::size_t queries = 0;
  for (Json& panel : dashboard["panels"]) {
    for (const Json& target : panel["targets"]) {
      const auto chosen = std::regex_replace(text_of(target, "expr"), std::regex{R"(\$namespace)"}, ".*");
      const auto query = std::regex_replace(chosen, std::regex{R"(\$__rate_interval)"}, "1m");
      CAPTURE(query);
      REQUIRE(eventually([&] { return service.finds(query); }));
      ++queries;
    }
  }
  CHECK(queries >= 12);
  REQUIRE(eventually([&] { return service.finds("count(count_over_time(up[1m]) > 4) == 5"); }));
  CHECK(eventually([&] { return service.alerts().empty(); }));

  scheduler.stop(SIGKILL);
  member.stop(SIGKILL);
  CHECK(eventually([&] { return service.alerts() == std::set<std::string>{"NoLeader", "ShardsUnserved"}; }));
  const Json rules = service.ask("rules");
  for (const Json& rule : rules["groups"][0]["rules"]) {
    CHECK(text_of(rule, "health") == "ok");
  }
}

}  // namespace
}  // namespace test
