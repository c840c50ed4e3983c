#include "recipes/shards/shards_machine.hpp"

#include "catch.hpp"

#include <deque>
#include <map>
#include <string>
#include <vector>

namespace test::machine {
namespace {

using namespace leasehold::core;
using namespace leasehold::core::detail;

/// One member and a store that answers at once, except about what is silenced.
class LoneMember {
 public:
  void run_until(Duration time) {
    while (machine_.wake_at() <= Instant{time}) {
      now_.elapsed = std::max(now_.elapsed, machine_.wake_at());
      for (queue(machine_.tick(now_)); !actions_.empty(); actions_.pop_front()) {
        std::visit([this](const auto& each) { perform(each); }, actions_.front());
      }
    }
  }

  bool table_is_silent = false;
  bool sessions_are_silent = false;
  int sessions_begun = 0;
  std::vector<leasehold::StopReason> stops;
  Instant session_deadline = long_ago;

 private:
  void queue(const ShardsActions& actions) { actions_.insert(actions_.end(), actions.begin(), actions.end()); }

  void perform(const auto& /*other*/) {}
  void perform(const ExtendSession& extend) { session_deadline = extend.deadline; }
  void perform(const EndShard& end) { stops.push_back(end.reason); }

  void perform(const OpenLease& open) {
    names_[open.lease] = open.name;
    sessions_begun += open.kind == OpenLease::Kind::own_session ? 1 : 0;
  }

  void perform(const ListSessions& list) {
    std::vector<Sighting> all;
    all.reserve(leases_.size());
    for (const auto& [name, record] : leases_) {
      all.push_back({name, {record}});
    }
    queue(machine_.on_listed(now_, list.id, all));
  }

  void perform(const OnLease& on) {
    const auto& name = names_.at(on.lease);
    const auto answer = [&]<class Request>(const Request& request) {
      if constexpr (std::is_same_v<Request, Write>) {
        leases_[name] = request.record;
        leases_[name]->uid = name;
        leases_[name]->version = ++version_;
      }
      if constexpr (requires { request.delivery; }) {
        queue(machine_.on_reply(now_, on.lease, request.id, Snapshot{leases_[name]}));
      }
    };
    if (!(name == "g" ? table_is_silent : sessions_are_silent)) {
      std::visit(answer, on.action);
    }
  }

  ShardsMachine machine_{{.group = "g", .count = 1, .member = {.identity = "a"}, .note_bytes = 4096}};
  Now now_;
  std::deque<ShardsAction> actions_;
  std::map<LeaseHandle, std::string> names_;
  std::map<std::string, std::optional<Record>> leases_;
  Version version_ = 0;
};

TEST_CASE("a session whose term has not started within D is given up for one on another Lease", "[rule-27]") {
  LoneMember member;
  member.sessions_are_silent = true;
  member.run_until(9999ms);
  CHECK(member.sessions_begun == 1);
  member.run_until(10s);
  CHECK(member.sessions_begun == 2);
}

TEST_CASE("a member that cannot reach its table for L ends its session, though renewals get through", "[rule-31]") {
  LoneMember member;
  member.run_until(100ms);
  member.table_is_silent = true;
  member.run_until(15099ms);
  CHECK(member.stops.empty());
  CHECK(member.session_deadline == Instant{24s});
  member.run_until(15100ms);
  CHECK(member.stops == std::vector{leasehold::StopReason::deadline_passed});
}

}  // namespace
}  // namespace test::machine
