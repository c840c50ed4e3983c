#include "c/option_reader.hpp"
#include "c/store.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace leasehold::c {
namespace {

std::chrono::nanoseconds time_to(const std::string& action, const std::string& text) {
  std::chrono::nanoseconds time{};
  parse("the time to " + action, text, time);
  return time;
}

std::string known_replica(leasehold_store& store, const std::string& identity) {
  const std::scoped_lock lock{store.mutex};
  choose("the replica's identity", identity, {store.identities.begin(), store.identities.end()});
  return identity;
}

void set_fault(leasehold_store& store, const std::string& name, Operation fault) {
  {
    const std::scoped_lock lock{store.mutex};
    store.faults[name] = std::move(fault);
  }
  store.sandbox->advance();
}

std::string act(leasehold_store& store, const std::string& action, const std::string& argument) {
  if (!store.sandbox || store.home != detail::this_process()) {
    refuse("this store is not a sandbox of this process. Open one of the kind \"sandbox\".");
  }
  testing::Sandbox& sandbox = *store.sandbox;
  std::string answer;
  const std::vector<std::pair<std::string, std::function<void()>>> actions{
      {"advance", [&] { sandbox.advance(time_to(action, argument)); }},
      {"skip", [&] { sandbox.skip(time_to(action, argument)); }},
      {"expire", [&] { sandbox.expire(argument); }},
      {"crash", [&] { sandbox.crash(known_replica(store, argument)); }},
      {"begin_outage", [&] { set_fault(store, "outage", sandbox.outage()); }},
      {"end_outage", [&] { set_fault(store, "outage", {}); }},
      {"begin_partition",
       [&] { set_fault(store, "partition " + argument, sandbox.partition(known_replica(store, argument))); }},
      {"end_partition", [&] { set_fault(store, "partition " + argument, {}); }},
      {"holder", [&] { answer = sandbox.holder(argument); }}};
  std::vector<std::string> names;
  std::ranges::transform(actions, std::back_inserter(names), [](const auto& each) { return each.first; });
  actions[choose("the action", action, names)].second();
  return answer;
}

}  // namespace
}  // namespace leasehold::c

leasehold_error* leasehold_sandbox_do(leasehold_store* store, const char* action, const char* argument, char** answer) {
  using namespace leasehold::c;
  return guarded([&] {
    TextResult result{answer};
    result.prepare(act(*given(store, "store"), given(action, "action"), argument != nullptr ? argument : ""));
    result.deliver();
  });
}
