#include "cli/electors.hpp"

#include <leasehold/core/text.hpp>

#include "cli/endpoints.hpp"
#include "cli/output.hpp"
#include "cli/stores.hpp"
#include "cli/usage.hpp"

#include <set>

namespace leasehold::cli {
namespace {

std::string explain(StopReason reason) {
  switch (reason) {
    case StopReason::released: return "releasing the Lease";
    case StopReason::yielded: return "making way for another replica";
    case StopReason::deadline_passed: return "no renewal got through in time";
    case StopReason::lease_changed: return "somebody else changed the Lease";
    case StopReason::lease_deleted: return "the Lease was deleted";
    default: return std::string{to_string(reason)};
  }
}

LeaseOptions checked_lease_options(const CommonFlags& common, const ElectFlags& flags) {
  check_timings(flags.options.timings);
  validate(flags.options);
  refuse_outside_kubernetes(common, flags.coordinated, "--coordinated");
  refuse_outside_kubernetes(common, flags.record_events, "--events");
  refuse_outside_kubernetes(common, flags.never_create, "--no-create");
  std::set<std::string_view> seen;
  for (const auto& name : flags.names) {
    check_name(common, name);
    if (!seen.insert(name).second) {
      throw Error{Errc::invalid_options, "--name " + quote(name) + " is given twice. Give each Lease once."};
    }
  }
  LeaseOptions options{.create = !flags.never_create, .record_events = flags.record_events};
  if (flags.coordinated) {
    if (flags.names.size() > 1) {
      throw Error{Errc::invalid_options, "a candidate stands for one Lease, so --coordinated takes one --name."};
    }
    options.candidate = flags.candidate;
    options.candidate->name = flags.options.identity;
    validate(*options.candidate);
  }
  return options;
}

}  // namespace

Electors::Electors(boost::asio::io_context& io, const CommonFlags& common, const ElectFlags& flags, Hooks hooks)
    : flags_{flags}, hooks_{std::move(hooks)} {
  const auto lease_options = checked_lease_options(common, flags);
  const auto address = flags.listen ? std::optional{ListenAddress::parse(*flags.listen)} : std::nullopt;
  const auto store = chosen_store(common, lease_options).open({io.get_executor(), common.logger});
  Options options = flags.options;
  options.logger = common.logger;
  if (flags.witness_directory) {
    options.witness_directory = WitnessDirectory{*flags.witness_directory};
  }
  for (const auto& name : flags.names) {
    electors_.emplace_back(store->lock(name), callbacks_for(name), options);
  }
  if (address) {
    listener_.emplace(*address,
                      [this](std::string_view path) { return answer_request(path, flags_.names, electors_); });
  }
}

Callbacks Electors::callbacks_for(const std::string& name) {
  const auto print = [this, &name](Json event, const std::string& sentence) {
    event["lease"] = name;
    hooks_.print(std::move(event), (flags_.names.size() > 1 ? name + ": " : "") + sentence);
  };
  const auto on_started = [this, print](const Term& term) {
    print({{"event", "started_leading"}, {"token", term.token()}},
          "started leading as " + quote(flags_.options.identity) + ", with token " + std::to_string(term.token()));
    if (hooks_.on_started) {
      hooks_.on_started(term);
    }
  };
  const auto on_stopped = [this, print](StopReason reason) {
    if (hooks_.on_stopped) {
      hooks_.on_stopped();
    }
    print({{"event", "stopped_leading"}, {"reason", to_string(reason)}}, "stopped leading: " + explain(reason));
  };
  const auto on_new_leader = [print](const std::string& leader) {
    print({{"event", "new_leader"}, {"leader", leader}},
          leader.empty() ? "there is no leader" : "the leader is " + quote(leader));
  };
  return {on_started, on_stopped, on_new_leader};
}

}  // namespace leasehold::cli
