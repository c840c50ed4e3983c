#include "contest.hpp"

#include "catch.hpp"
#include "support/strings.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

namespace test {

std::vector<Json> events_in(const std::string& output) {
  auto lines = leasehold::detail::split(output, '\n');
  lines.pop_back();  // Empty, or not yet whole.
  std::vector<Json> events(lines.size());
  std::ranges::transform(lines, events.begin(), leasehold::detail::parse_json);
  return events;
}

std::vector<Contender::Term> Contender::terms() const {
  std::vector<Term> terms;
  for (const Json& event : events_in(process_.out())) {
    const Moment at{std::chrono::nanoseconds{event["monotonic_ns"].get<std::int64_t>()}};
    if (event["event"] == "started_leading") {
      terms.push_back({.start = at, .token = event["token"].get<std::uint64_t>()});
    } else if (event["event"] == "stopped_leading") {
      terms.back().end = at;
      terms.back().reason = text_of(event, "reason");
    }
  }
  for (Term& term : terms) {
    term.end = frozen_ && term.start < *frozen_ ? std::min(term.end, *frozen_) : term.end;
  }
  return terms;
}

bool Contender::leading() const {
  const auto all = terms();
  return !all.empty() && all.back().end == Moment::max();
}

std::string Contender::leader() const {
  std::string leader;
  for (const Json& event : events_in(process_.out())) {
    leader = event["event"] == "new_leader" ? text_of(event, "leader") : leader;
  }
  return leader;
}

void Contender::await_leading() const {
  if (!eventually([&] { return leading(); })) {
    throw std::runtime_error{identity_ + " does not lead. Its log:\n" + log()};
  }
}

void Contender::await_any_leader() const {
  if (!eventually([&] { return !leader().empty(); })) {
    throw std::runtime_error{identity_ + " knows of no leader. Its log:\n" + log()};
  }
}

void Contender::await_log(const std::string& text) const {
  if (!eventually([&] { return log().find(text) != std::string::npos; })) {
    throw std::runtime_error{identity_ + " does not log '" + text + "', but:\n" + log()};
  }
}

void Contender::freeze(int signal_number) {
  process_.signal(signal_number);
  frozen_ = std::chrono::steady_clock::now();
}

std::string Contest::kubeconfig(const Setup& setup) const {
  static int count = 0;
  return files().write("kubeconfig-" + std::to_string(++count),
                       "current-context: c\nclusters: [{name: c, cluster: {server: 'https://" + setup.host + ":" +
                           std::to_string(setup.port) + "', " + setup.cluster + "}}]\nusers: [{name: c, user: {" +
                           setup.user +
                           "}}]\ncontexts: [{name: c, context: {cluster: c, user: c, namespace: " + name() + "}}]\n");
}

Contender& Arena::enter(std::string identity, const Words& flags, const Words& environment, const std::string& parent) {
  identity = identity.empty() ? "replica-" + std::to_string(contenders_.size()) : identity;
  const Words command{program_,
                      std::ranges::count(flags, "--") > 0 ? "run" : "elect",
                      "--id",
                      identity,
                      "--output=json",
                      "--lease-duration=4s",
                      "--renew-deadline=3s",
                      "--retry-period=500ms"};
  return contenders_.emplace_back(
      identity, (parent.empty() ? Words{} : Words{"sh", "-c", parent, "sh"}) + command + flags, environment);
}

Contender& Arena::lead(std::uint16_t port, const Words& flags, const Words& environment) {
  Contender& contender = join_through(port == 0 ? server_port() : port, flags, environment);
  contender.await_leading();
  return contender;
}

Contender& Arena::follow(std::uint16_t port, const Words& flags, const Words& environment) {
  Contender& contender = join_through(port == 0 ? server_port() : port, flags, environment);
  contender.await_any_leader();
  return contender;
}

Contender& Contest::join(const Setup& setup, std::string identity) {
  return enter(std::move(identity), Words{"--name", setup.lease, "--kubeconfig", kubeconfig(setup)} + setup.flags,
               setup.environment, setup.parent);
}

Contender& Contest::join_as_leader(const Setup& setup) {
  Contender& contender = join(setup);
  contender.await_leading();
  return contender;
}

Contender& Contest::join_as_follower(const Setup& setup, const std::string& identity) {
  Contender& contender = join(setup, identity);
  contender.await_any_leader();
  return contender;
}

void Arena::await_renewals(int count) const {
  std::set<std::string> seen;
  REQUIRE(eventually([&] {
    seen.insert(text_of(spec(), "renewTime"));
    return std::ssize(seen) > count;
  }));
}

std::size_t Arena::checked_terms(bool tokens_rise) const {
  std::vector<Contender::Term> all;
  for (const Contender& contender : contenders_) {
    UNSCOPED_INFO(contender.identity() + ": " + contender.log());
    std::ranges::copy(contender.terms(), std::back_inserter(all));
  }
  std::ranges::sort(all, {}, &Contender::Term::start);
  bool in_order = true;
  for (std::size_t index = 1; index < all.size(); ++index) {
    in_order =
        in_order && all[index - 1].end <= all[index].start && (!tokens_rise || all[index - 1].token < all[index].token);
  }
  if (!in_order) {
    FAIL("terms overlap, or tokens do not rise");
  }
  return all.size();
}

Words preloading(const Scratch& files) {
  return {"LD_PRELOAD=" LEASEHOLD_PRELOAD, "TEST_ADDRESSES=" + files / "addresses",
          "TEST_WALL_OFFSET=" + files / "wall-offset"};
}

void skip(const std::string& why) {
  WARN("SKIPPED: " + why);
  CHECK(leasehold::detail::environment("CI") != "true");
}

bool have_program(const std::string& name) {
  if (!find_program(name).empty()) {
    return true;
  }
  skip("this test needs " + name);
  return false;
}

}  // namespace test
