#include "common/electors.hpp"

#include <leasehold/core/text.hpp>

#include "common/endpoints.hpp"
#include "common/output.hpp"
#include "common/ride_flags.hpp"
#include "common/stores.hpp"
#include "common/usage.hpp"

#include <algorithm>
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

std::vector<std::string> lease_names(const ElectFlags& flags) {
  if (!flags.slots) {
    return flags.names;
  }
  if (*flags.slots == 0 || *flags.slots > most_slots) {
    throw Error{Errc::invalid_options,
                "--slots must be from 1 to " + std::to_string(most_slots) + ", since every replica follows them all."};
  }
  if (flags.names.size() > 1 || flags.coordinated || flags.options.priority != 0) {
    throw Error{Errc::invalid_options, "--slots takes one --name, and neither --priority nor --coordinated."};
  }
  std::vector<std::string> names;
  while (names.size() < *flags.slots) {
    names.push_back(slot_lease_name(flags.names.front(), names.size()));
  }
  return names;
}

LeaseOptions checked_lease_options(const CommonFlags& common, const ElectFlags& flags,
                                   const std::vector<std::string>& leases) {
  check_timings(flags.options.timings);
  validate(flags.options);
  refuse_outside_kubernetes(common, flags.coordinated, "--coordinated");
  refuse_outside_kubernetes(common, flags.record_events, "--events");
  refuse_outside_kubernetes(common, flags.never_create, "--no-create");
  std::set<std::string_view> seen;
  for (const auto& name : leases) {
    check_name(common, name);
    if (!seen.insert(name).second) {
      throw Error{Errc::invalid_options, "--name " + quote(name) + " is given twice. Give each Lease once."};
    }
  }
  LeaseOptions options{.create = !flags.never_create, .record_events = flags.record_events};
  if (flags.coordinated) {
    if (flags.ride.longest) {
      throw Error{Errc::invalid_options,
                  "with --coordinated the server judges expiry, so no term can ride out. Leave one of them out."};
    }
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

Json fields_of(const TermEnd& end) {
  return {{"reason", to_string(end.reason)}, {"cause", to_string(end.cause)}, {"detail", end.detail}};
}

Json TermPlace::added_to(Json event) const {
  event["lease"] = lease;
  if (slot) {
    event["slot"] = *slot;
  }
  return event;
}

Electors::Electors(boost::asio::io_context& io, const CommonFlags& common, const ElectFlags& flags, Hooks hooks)
    : flags_{flags}, hooks_{std::move(hooks)}, leases_{lease_names(flags)} {
  const auto lease_options = checked_lease_options(common, flags, leases_);
  const auto address = flags.listen ? std::optional{ListenAddress::parse(*flags.listen)} : std::nullopt;
  Options options = flags.options;
  options.logger = common.logger;
  options.ride_out =
      ride_out_from(flags.ride, options.timings, [this](const auto& lease, Json event, const auto& text) {
        print(static_cast<std::size_t>(std::ranges::find(leases_, lease) - leases_.begin()), std::move(event), text);
      });
  store_ = chosen_store(common, lease_options).open({io.get_executor(), common.logger});
  if (flags.witness_directory) {
    options.witness_directory = WitnessDirectory{*flags.witness_directory};
  }
  if (flags.slots) {
    const SlotCallbacks callbacks{std::bind_front(&Electors::on_started, this),
                                  std::bind_front(&Electors::on_stopped, this),
                                  std::bind_front(&Electors::on_new_leader, this)};
    semaphore_.emplace(store_, flags.names.front(), *flags.slots, callbacks, options);
  } else {
    for (std::size_t index = 0; index < leases_.size(); ++index) {
      const Callbacks callbacks{std::bind_front(&Electors::on_started, this, index),
                                std::bind_front(&Electors::on_stopped, this, index),
                                std::bind_front(&Electors::on_new_leader, this, index)};
      electors_.emplace_back(store_->lock(leases_[index]), callbacks, options);
    }
  }
  for (std::size_t index = 0; hooks_.on_lease && index < leases_.size(); ++index) {
    auto of_lease = hooks_.on_lease(leases_[index]);
    semaphore_ ? semaphore_->set_hooks(index, std::move(of_lease)) : electors_[index].set_hooks(std::move(of_lease));
  }
  if (address) {
    listener_.emplace(*address, [this](std::string_view path) {
      const auto held = semaphore_ ? semaphore_->slot() : std::nullopt;
      return answer_request(path, leases_, statuses(), held ? held->index : 0);
    });
  }
}

std::vector<Status> Electors::statuses() const {
  std::vector<Status> statuses(electors_.size());
  std::ranges::transform(electors_, statuses.begin(), &Elector::status);
  return semaphore_ ? semaphore_->statuses() : statuses;
}

Status Electors::status_of(std::size_t index) const {
  return semaphore_ ? semaphore_->statuses().at(index) : electors_.at(index).status();
}

TermPlace Electors::place_of(std::size_t index) const {
  return {leases_.at(index), semaphore_ ? std::optional{index} : std::nullopt};
}

void Electors::print(std::size_t index, Json event, const std::string& sentence) const {
  hooks_.print(place_of(index).added_to(std::move(event)),
               (semaphore_ || leases_.size() > 1 ? leases_.at(index) + ": " : "") + sentence);
}

void Electors::on_started(std::size_t index, const Term& term) const {
  print(index, with_token({{"event", "started_leading"}}, term.token()),
        "started leading as " + quote(flags_.options.identity) + ", with token " + std::to_string(term.token()));
  if (hooks_.on_started) {
    hooks_.on_started(term, place_of(index));
  }
}

void Electors::on_stopped(std::size_t index, StopReason reason) const {
  const TermEnd end = status_of(index).last_end.value_or(TermEnd{reason});
  if (hooks_.on_stopped) {
    hooks_.on_stopped(end);
  }
  Json event{{"event", "stopped_leading"}};
  event.update(fields_of(end));
  const auto account = " (" + std::string{to_string(end.cause)} + "): " + end.detail;
  print(index, std::move(event), "stopped leading: " + explain(reason) + (end.cause == Cause::stopped ? "" : account));
}

void Electors::on_new_leader(std::size_t index, const std::string& leader) const {
  print(index, {{"event", "new_leader"}, {"leader", leader}},
        leader.empty() ? "there is no leader" : "the leader is " + quote(leader));
}

}  // namespace leasehold::cli
