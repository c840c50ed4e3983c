#include "recipes/semaphore/semaphore_driver.hpp"

#include "support/entropy.hpp"

#include <boost/asio/post.hpp>

#include <algorithm>
#include <utility>
#include <variant>

namespace leasehold::detail {
namespace {

std::vector<std::unique_ptr<Lock>> slot_locks(const Store& store, const std::string& name, std::size_t slots,
                                              const Options& options) {
  if (slots == 0 || slots > most_slots) {
    throw Error{Errc::invalid_options, "the number of slots (" + std::to_string(slots) + ") must be from 1 to " +
                                           std::to_string(most_slots) + ", since every replica follows them all."};
  }
  if (options.priority != 0) {
    throw Error{Errc::invalid_options, "a semaphore has no priorities. Leave the priority at 0."};
  }
  std::vector<std::unique_ptr<Lock>> locks;
  while (locks.size() < slots) {
    locks.push_back(store.lock(slot_lease_name(name, locks.size())));
  }
  if (locks.front()->make_candidate_store(options.identity)) {
    throw Error{
        Errc::invalid_options,
        "a candidate stands for one Lease, so a semaphore cannot be coordinated. Use a store with no candidate."};
  }
  return locks;
}

/// As in `namespace/name`.
std::string semaphore_name(const Lock& first_slot) {
  const std::string lease = first_slot.name();
  return lease.substr(0, lease.rfind(slot_lease_name("", 0)));
}

/// `given` is shared, since a callback may have state of its own.
Callbacks callbacks_of_slot(const std::shared_ptr<const SlotCallbacks>& given, std::size_t index) {
  Callbacks bound;
  if (given->on_started) {
    bound.on_started_leading = [given, index](const Term& term) { given->on_started(index, term); };
  }
  if (given->on_stopped) {
    bound.on_stopped_leading = [given, index](StopReason reason) { given->on_stopped(index, reason); };
  }
  if (given->on_new_holder) {
    bound.on_new_leader = [given, index](const std::string& holder) { given->on_new_holder(index, holder); };
  }
  return bound;
}

}  // namespace

SemaphoreDriver::SemaphoreDriver(const Store& store, const std::string& name, std::size_t slots,
                                 const SlotCallbacks& callbacks, const Options& options)
    : SemaphoreDriver{slot_locks(store, name, slots, options), callbacks, options} {}

SemaphoreDriver::SemaphoreDriver(Locks locks, const SlotCallbacks& callbacks, const Options& options)
    : Driver{locks.front()->get_executor(),
             locks.front()->clock(),
             options.logger,
             {semaphore_name(*locks.front()), options.identity}},
      timings_{options.timings},
      withdrawn_{options.start_withdrawn} {
  const auto given = std::make_shared<const SlotCallbacks>(callbacks);
  Options of_slot = options;
  of_slot.start_withdrawn = false;
  for (auto& lock : locks) {
    elections_.push_back(
        std::make_shared<ElectionDriver>(std::move(lock), callbacks_of_slot(given, elections_.size()), of_slot));
    elections_.back()->state_in_writes({{core::detail::slots_note, std::to_string(locks.size())}});
  }
}

void SemaphoreDriver::relay_calls_to(CallbackRelay& relay) {
  for (const auto& each : elections_) {
    each->relay_calls_to(relay);
  }
}

Slot SemaphoreDriver::slot_of(const Term& term) const {
  const auto found = std::ranges::find(elections_, term, &ElectionDriver::term);
  return {static_cast<std::size_t>(found - elections_.begin()), term};
}

std::optional<Slot> SemaphoreDriver::slot() const {
  for (std::size_t index = 0; index < elections_.size() && !inherited(); ++index) {
    if (const Term term = election(index).term(); term.valid()) {
      return Slot{index, term};
    }
  }
  return std::nullopt;
}

std::vector<Status> SemaphoreDriver::statuses() const {
  std::vector<Status> statuses;
  for (const auto& each : elections_) {
    Status& status = statuses.emplace_back(each->status());
    status.state = status.state == Status::State::following && withdrawn_ ? Status::State::withdrawn : status.state;
  }
  return statuses;
}

void SemaphoreDriver::step_down() {
  for (const auto& each : elections_) {
    each->step_down({});
  }
}

void SemaphoreDriver::set_withdrawn(bool withdrawn) {
  post([this, withdrawn] {
    withdrawn_ = withdrawn;
    wake();
  });
}

void SemaphoreDriver::begin() {
  machine_.emplace(elections_.size(), timings_, random_seed());
  for (std::size_t index = 0; index < elections_.size(); ++index) {
    start_election(index);
  }
  wake();
}

void SemaphoreDriver::start_election(std::size_t index) {
  const std::weak_ptr<Driver> weak = weak_from_this();
  election(index).show_turns_to([this, weak, index](const core::Election& election) {
    if (const auto alive = weak.lock()) {
      const auto& slot = core::detail::machine_of(election);
      machine_->see(index, slot.record(), slot.free_at(), slot.idle());
      post([this] { wake(); });
    }
  });
  const auto on_finish = [this, weak, on = executor()](const Outcome& outcome) {
    // Not by post(), which does nothing in a forked child, whose run must end too.
    boost::asio::post(on, [this, weak, outcome] {
      if (const auto alive = weak.lock()) {
        turn([&] { on_election_finished(outcome); });
      }
    });
  };
  // In this order, so that it has withdrawn before it hears from the store.
  election(index).give([](core::Election& election, core::Now now) { return election.withdraw(now); });
  post([this, index, on_finish] { election(index).run(on_finish); });
}

void SemaphoreDriver::on_election_finished(const Outcome& outcome) {
  if (outcome.exception) {
    callback_threw(outcome.exception);
  }
  error_ = error_ ? error_ : outcome.error;
  if (++finished_elections_ == elections_.size()) {
    finish(error_);
  }
}

void SemaphoreDriver::tick() {
  announce_term(0);
  if (!stopping_ && !stop_due()) {
    machine_->set_withdrawn(withdrawn_);
    for (const auto& output : machine_->tick(now())) {
      std::visit([this](const auto& each) { perform(each); }, output);
    }
  }
}

void SemaphoreDriver::perform(const Machine::Queue& queue) const {
  for (const auto& each : elections_) {
    each->give([waits = queue.waits](core::Election& election, core::Now now) {
      core::detail::machine_of(election).set_queued(waits);
      return election.tick(now);
    });
  }
}

bool SemaphoreDriver::follow_up() {
  if ((take_stop() || finished_elections_ > 0) && !std::exchange(stopping_, true)) {
    for (const auto& each : elections_) {
      each->stop();
    }
  }
  return false;
}

void SemaphoreDriver::on_abandoned() {
  for (const auto& each : elections_) {
    each->abandon();
  }
}

void SemaphoreDriver::on_callback_failed() {
  for (const auto& each : elections_) {
    each->fail(thrown(), Aftermath::release, nullptr);
  }
}

}  // namespace leasehold::detail
