// Groups of shards on Kubernetes, at the default timings.

#include "bare.hpp"
#include "parts.hpp"
#include "shard_processes.hpp"
#include "support/rfc3339.hpp"
#include "support/strings.hpp"

#include <algorithm>
#include <csignal>
#include <sstream>
#include <thread>

namespace bench {
namespace {

using test::ShardProcesses;

/// The sum of the API server's counters of one name whose line holds each of `parts`.
double server_count(const std::string& name, const test::Words& parts) {
  const auto& plane = test::ControlPlane::shared();
  std::istringstream lines{test::must_run({"curl", "-sf", "--cacert", plane.files() / "ca.crt", "-H",
                                           std::string{"Authorization: Bearer "} + test::ControlPlane::admin_token,
                                           "https://127.0.0.1:" + std::to_string(plane.port()) + "/metrics"})};
  double sum = 0;
  for (std::string line; std::getline(lines, line);) {
    const auto holds = [&](const std::string& part) { return line.find(part) != std::string::npos; };
    sum +=
        line.starts_with(name + "{") && std::ranges::all_of(parts, holds) ? std::stod(line.substr(line.rfind(' '))) : 0;
  }
  return sum;
}

/// All that has crossed loopback, which includes what the API server and etcd say to each other.
double bytes_sent() {
  const auto devices = test::read_file("/proc/net/dev");
  return std::stod(devices.substr(devices.find(" lo:") + 4));
}

class MeasuredGroup {
 public:
  MeasuredGroup(std::size_t count, std::size_t size)
      : count_{count}, size_{size}, group_{count, {"--name=g", "--kubeconfig", tenant_.kubeconfig}} {
    tenant_.contest.grant(R"(["delete"])");
    const double bytes_before = bytes_sent();
    const auto began = Clock::now();
    while (running_.size() < size) {
      join();
    }
    await_spread(size);
    spread_milliseconds_ = milliseconds(last_start() - began);
    spread_bytes_ = bytes_sent() - bytes_before;
    const auto lease = test::ControlPlane::shared().must("GET", tenant_.contest.leases() + "/g");
    const auto table = test::text_of(lease["metadata"]["annotations"], "leasehold/shards");
    table_writes_ = leasehold::detail::split(table, '\t').at(2);
  }

  /// Prints a row.
  void measure_at_rest() {
    constexpr auto retry_period = 2s;
    const auto rest = 3 * retry_period;
    std::this_thread::sleep_for(rest);  // Members find their neighbours only once the last has joined.
    const auto counts = [] {
      return std::pair{server_count("apiserver_request_total", {R"(resource="leases")", R"(verb="PUT")"}),
                       server_count("apiserver_watch_events_total", {"coordination.k8s.io"})};
    };
    const auto began = Clock::now();
    const auto before = counts();
    std::this_thread::sleep_until(began + rest);
    const auto after = counts();
    double kilobytes = 0;
    std::vector<std::size_t> shares;
    for (const auto* member : running_) {
      kilobytes = std::max(kilobytes, status_of(member->process, "VmHWM"));
      shares.push_back(member->owned());
    }
    const auto seconds = static_cast<double>(rest.count());
    row({std::to_string(count_), std::to_string(size_), figure(spread_milliseconds_) + " ms", table_writes_,
         figure(spread_bytes_ / 1e6) + " MB",
         std::to_string(std::ranges::min(shares)) + " to " + std::to_string(std::ranges::max(shares)),
         figure((after.first - before.first) / seconds),
         figure(static_cast<double>(size_) / static_cast<double>(retry_period.count())),
         figure((after.second - before.second) / seconds), figure(kilobytes / 1024) + " MiB",
         std::to_string(lost_sessions()), std::to_string(violations())});
  }

  /// Returns once the table has it.
  void join(const test::Words& flags = {}) {
    running_.push_back(&group_.join(flags));
    const auto has_joined = [&] {
      return test::ControlPlane::shared()
                 .must("GET", tenant_.contest.leases() + "/g")
                 .dump()
                 .find(running_.back()->identity + "\\t") != std::string::npos;
    };
    if (spread_milliseconds_ > 0) {
      await(has_joined, "a member does not join");
    }
  }

  /// Ends the oldest or the newest member, and returns how long after that its last shard was owned again.
  double end_member(int signal_number, bool oldest = true) {
    const auto place = oldest ? running_.begin() : running_.end() - 1;
    ShardProcesses::Member& member = **place;
    running_.erase(place);
    const auto began = Clock::now();
    signal_number == SIGKILL ? member.freeze(SIGKILL) : member.process.signal(signal_number);
    member.process.wait();
    std::this_thread::sleep_for(300ms);  // Looking would take the processor from the members.
    last_renewal_ = signal_number == SIGKILL ? last_renewal_of(member.identity) : began;
    await([&] { return total_owned() == count_; }, "the shards are not owned again");
    return milliseconds(last_start() - began);
  }

  /// After a kill: how long after the session's expiry its last shard was owned again.
  [[nodiscard]] double past_expiry() const { return milliseconds(last_start() - last_renewal_ - 15s); }

  void await_spread(std::size_t size) const {
    await([&] { return group_.is_spread_over(size); }, "the shards do not spread", 10min);
  }

  /// The terms that have started since the last call.
  std::size_t take_moves() {
    std::size_t starts = 0;
    for (const auto& member : group_.members()) {
      starts += test::occurrences(member.process.out(), "started_shard");
    }
    return starts - std::exchange(starts_, starts);
  }

  [[nodiscard]] const Tenant& tenant() const { return tenant_; }
  [[nodiscard]] std::size_t violations() const { return group_.violations(); }

 private:
  [[nodiscard]] std::size_t lost_sessions() const {
    std::size_t total = 0;
    for (const auto* member : running_) {
      total += test::occurrences(member->process.err(), "the session has ended");
    }
    return total;
  }

  [[nodiscard]] std::size_t total_owned() const {
    std::size_t total = 0;
    for (const auto* member : running_) {
      total += member->owned();
    }
    return total;
  }

  [[nodiscard]] Clock::time_point last_start() const {
    auto last = Clock::time_point::min();
    for (const auto* member : running_) {
      const auto out = member->process.out();
      if (const auto start = out.rfind("started_shard"); start != std::string::npos) {
        const auto digits = out.find_first_of("0123456789", out.find("monotonic_ns", start));
        last = std::max(last, Clock::time_point{std::chrono::nanoseconds{std::stoll(out.substr(digits, 20))}});
      }
    }
    return last;
  }

  [[nodiscard]] Clock::time_point last_renewal_of(const std::string& identity) const {
    const auto leases = test::ControlPlane::shared().must("GET", tenant_.contest.leases());
    for (const test::Json& lease : leases["items"]) {
      if (test::text_of(lease["spec"], "holderIdentity") == identity) {
        const auto renewed = leasehold::detail::parse_time(test::text_of(lease["spec"], "renewTime")).value();
        return Clock::now() - (std::chrono::system_clock::now() - renewed);
      }
    }
    return {};
  }

  std::size_t count_;
  std::size_t size_;
  Tenant tenant_;
  ShardProcesses group_;
  std::vector<ShardProcesses::Member*> running_;
  double spread_milliseconds_ = 0;
  double spread_bytes_ = 0;
  std::string table_writes_;
  std::size_t starts_ = 0;
  Clock::time_point last_renewal_;
};

/// The same 2,000 partitions, with a Lease each. They are renewed seldom, or the renewals alone would swamp the server.
double hand_over_of_leases() {
  using test::operator+;
  constexpr std::size_t leases = 2000;
  const Tenant tenant;
  auto command =
      tenant.command("elect") + test::Words{"--lease-duration=10m", "--renew-deadline=8m", "--retry-period=4m"};
  for (std::size_t index = 0; index < leases; ++index) {
    command.push_back("--name=partition-" + std::to_string(index));
  }
  const auto await_all = [](const test::Process& process, const std::string& event) {
    await([&] { return test::occurrences(process.out(), event) >= leases; }, "too few of " + event);
  };
  test::Process first{command};
  await_all(first, "started_leading");
  const test::Process second{command};
  await_all(second, "new_leader");
  const auto began = Clock::now();
  first.signal(SIGTERM);
  await_all(second, "started_leading");
  return milliseconds(moments_of(second, "started_leading").back() - began);
}

void measure_changes(MeasuredGroup& group) {
  using test::operator+;
  const auto timed = [](const std::string& what, double time) {
    row({what, figure(time) + " ms", "100 ms", verdict(time <= 100)});
  };
  const auto moved = [&](const std::string& what, std::size_t aim) {
    const auto moves = group.take_moves();
    row({what, std::to_string(moves) + " moves", std::to_string(aim), verdict(moves <= aim)});
  };
  heading("Changes to a group of 10,000 shards over 5 members", {"change", "measured", "aim", ""});
  group.take_moves();
  for (int replaced = 0; replaced < 5; ++replaced) {
    group.join();
    group.end_member(SIGTERM);
  }
  group.await_spread(5);
  moved("a rolling update by surge", 11'500);

  Samples stops;
  for (int replaced = 0; replaced < 5; ++replaced) {
    stops.push_back(group.end_member(SIGTERM));
    group.join();
  }
  group.await_spread(5);
  moved("a rolling update, each member stopping first", 15'500);
  row({"a member stops: its last shard owned again", summary(stops), "100 ms", verdict(median(stops) <= 100)});

  const test::Words directory{"--witness-dir", group.tenant().contest.files() / "witness"};
  const test::Process witness{group.tenant().command("witness") + directory};
  group.join(directory + test::Words{"--rebalance-after=0"});
  group.await_spread(6);
  moved("a sixth member joins", 10'000 / 6);
  group.end_member(SIGTERM);
  moved("a member leaves", 10'000 / 6 + 1);
  timed("a member is killed, with a witness: past its death", group.end_member(SIGKILL, false));

  group.join({"--rebalance-after=0"});
  group.await_spread(5);
  group.end_member(SIGKILL);
  timed("a member is killed: past its session's expiry", group.past_expiry());
  row({"terms that overlapped, or whose token did not rise", std::to_string(group.violations()), "0",
       verdict(group.violations() == 0)});
}

void begin_fresh_groups() {
  heading("Fresh groups of shards, and then at rest. The aims at 10,000 over 5 are 1 s and 25 MiB",
          {"shards", "members", "all owned, in even shares", "table writes until then", "bytes until then", "shares",
           "writes a second", "M / R", "watch events a second", "a member's peak memory", "sessions lost", "overlaps"});
}

}  // namespace

void measure_largest_groups() {
  begin_fresh_groups();
  for (const auto& [count, size] : std::initializer_list<std::pair<std::size_t, std::size_t>>{
           {2000, 50}, {2000, 100}, {2000, 200}, {65'536, 200}}) {
    MeasuredGroup{count, size}.measure_at_rest();
  }
}

void measure_shards() {
  begin_fresh_groups();
  for (const auto& [count, size] :
       std::initializer_list<std::pair<std::size_t, std::size_t>>{{256, 5}, {1000, 5}, {65'536, 5}, {10'000, 50}}) {
    MeasuredGroup{count, size}.measure_at_rest();
  }
  {
    MeasuredGroup group{10'000, 5};
    group.measure_at_rest();
    measure_changes(group);
  }
  row({"a member stops, with a Lease for each of its 2,000 partitions", figure(hand_over_of_leases()) + " ms", "", ""});
}

}  // namespace bench
