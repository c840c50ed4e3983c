// Makes each kind of recipe from its options.

#include "c/option_reader.hpp"
#include "c/recipe.hpp"
#include "c/store.hpp"
#include "recipes/election/election_driver.hpp"
#include "recipes/jobs/job_rider.hpp"
#include "recipes/semaphore/semaphore_driver.hpp"
#include "recipes/shards/shards_driver.hpp"
#include "support/logging.hpp"

#include <utility>

namespace leasehold::c {
namespace {

using detail::Background;
using detail::ElectionDriver;
using detail::JobRider;
using detail::SemaphoreDriver;
using detail::ShardsDriver;

std::string just_stopped() { return "stopped"; }

/// The steps that every recipe's opening takes.
class Opening {
 public:
  Opening(const std::string& kind, leasehold_store* store, const char* lease, leasehold_options options,
          leasehold_recipe** result)
      : result_{cleared(result, "recipe")},
        store_{*given(store, "store")},
        name{given(lease, "name")},
        reader{options, kind},
        recipe_{std::make_unique<leasehold_recipe>(kind)} {}

  /// What even an observer has.
  template <class Settings>
  void read_basics(Settings& options) {
    reader.read("lease_duration", options.timings.lease_duration);
    reader.read("renew_deadline", options.timings.renew_deadline);
    reader.read("retry_period", options.timings.retry_period);
    reader.read("log_level", options.logger.level);
    if (std::string log; reader.read("log", log) && choose("log", log, {"stderr", "events"}) == 1) {
      options.logger.hook = std::bind_front(&EventQueue::log, recipe_->events);
    }
  }

  /// What all have that hold terms. It comes last, since it makes the witness directory.
  template <class Settings>
  void read_holder(Settings& options) {
    read_basics(options);
    reader.read("identity", options.identity);
    reader.read("drain_timeout", options.drain_timeout);
    reader.read("value", options.value);
    reader.read("start_withdrawn", options.start_withdrawn);
    recipe_->withdrawn = options.start_withdrawn;
    read_ride_out(options.ride_out);
    if (auto& limit = recipe_->hung_after;
        reader.read("hung_after", limit) && (*limit < std::chrono::milliseconds{10} || *limit > core::longest_wait)) {
      refuse("hung_after (" + format_duration(*limit) + ") must be from 10ms to 24h.");
    }
    std::string directory;
    const bool has_witness = reader.read("witness_directory", directory);
    reader.refuse_others();
    options.witness_directory = has_witness ? WitnessDirectory{directory} : WitnessDirectory{};
  }

  Options read_election() {
    Options options;
    reader.read("priority", options.priority);
    reader.read("after_loss", options.after_loss);
    reader.read("without_coordination", options.without_coordination);
    read_holder(options);
    return options;
  }

  template <class Settings>
  std::shared_ptr<Store> open_store(const Settings& options, const std::string& identity) {
    recipe_->sandbox = store_.sandbox;
    recipe_->renew_deadline = options.timings.renew_deadline;
    recipe_->background = std::make_shared<Background>(options.logger, options.timings, Background::Calls::on_executor);
    return recipe_->background->open(store_.source_for(identity));
  }

  /// For on_started. `give_up` is for work that fails.
  template <class Kind, class OnFailure>
  auto on_started(OnFailure give_up) const {
    return [events = events(), weak = std::weak_ptr{recipe_->background}, give_up](auto number, const Term& term) {
      const auto index = static_cast<std::uint32_t>(number);
      events->started(index, term, {}, [weak, give_up, index, term](const std::string& how) {
        if (const auto background = term.valid() ? weak.lock() : nullptr) {
          give_up(*background, static_cast<Kind&>(*background->driver()), index, term, how);
        }
      });
    };
  }

  [[nodiscard]] const std::shared_ptr<EventQueue>& events() const { return recipe_->events; }

  template <class Control>
  void start(std::shared_ptr<detail::Driver> driver, std::uint32_t count = 1,
             std::function<std::string()> reason = just_stopped) {
    recipe_->background->adopt(std::move(driver));
    recipe_->control.emplace<Control>(recipe_->background->driver());
    recipe_->count = count;
    recipe_->start(std::move(reason));
    result_ = recipe_.release();
  }

 private:
  void read_ride_out(RideOut& ride_out) {
    std::chrono::nanoseconds longest{};
    std::string address;
    const bool rides = reader.read("ride_out", longest);
    if (reader.read("peer_address", address) && !rides) {
      refuse("peer_address is only for a ride-out. Give ride_out too, or leave it out.");
    }
    ride_out = rides ? RideOut{longest, address} : RideOut{};
  }

  leasehold_recipe*& result_;
  leasehold_store& store_;

 public:
  const std::string name;
  OptionReader reader;

 private:
  std::unique_ptr<leasehold_recipe> recipe_;
};

template <class Kind>
void make_way(Background& background, Kind& driver, std::uint32_t /*index*/, const Term& /*term*/,
              const std::string& how) {
  detail::log(background.logger(), LogLevel::warning, "the work failed with " + how + ", so this replica steps down",
              {{"lease", driver.names().lease}});
  if constexpr (std::is_same_v<Kind, ElectionDriver>) {
    driver.step_down({});
  } else {
    driver.step_down();
  }
}

void give_shard_up(Background& /*background*/, ShardsDriver& driver, Shard shard, const Term& term,
                   const std::string& how) {
  driver.give_up(shard, term.token(), "failed with " + how);
}

/// `has_terms` is false where the application gets runs in their place.
std::shared_ptr<ElectionDriver> make_election(Opening& opening, bool has_terms) {
  const Options options = opening.read_election();
  auto lock = opening.open_store(options, options.identity)->lock(opening.name);
  Callbacks callbacks{
      .on_new_leader = [events = opening.events()](const std::string& identity) { events->leader_is(0, {identity}); }};
  if (has_terms) {
    callbacks.on_started_leading = std::bind_front(opening.on_started<ElectionDriver>(make_way<ElectionDriver>), 0);
    callbacks.on_stopped_leading = std::bind_front(&EventQueue::stopped, opening.events(), 0);
  }
  return std::make_shared<ElectionDriver>(std::move(lock), std::move(callbacks), options);
}

JobRider::Starter run_starter(const Opening& opening) {
  return [events = opening.events()](const JobRun& run) {
    const Term term = run.term();
    events->started(0, term, {.awaited = detail::TermState::of(term)->tenure().clock->wait_for_work(), .run = run});
  };
}

void open_observer(Opening opening) {
  ObserverOptions options;
  opening.read_basics(options);
  opening.reader.refuse_others();
  auto lock = opening.open_store(options, "")->lock(opening.name);
  opening.start<ObserverControl>(std::make_shared<ElectionDriver>(
      std::move(lock), std::function<void(const Leader&)>{std::bind_front(&EventQueue::leader_is, opening.events(), 0)},
      options));
}

void open_slots(Opening opening, std::uint32_t count) {
  Options options;
  opening.reader.read("after_loss", options.after_loss);
  opening.read_holder(options);
  const auto store = opening.open_store(options, options.identity);
  const SlotCallbacks callbacks{opening.on_started<SemaphoreDriver>(make_way<SemaphoreDriver>),
                                [events = opening.events()](std::size_t slot, StopReason reason) {
                                  events->stopped(static_cast<std::uint32_t>(slot), reason);
                                },
                                [events = opening.events()](std::size_t slot, const std::string& identity) {
                                  events->leader_is(static_cast<std::uint32_t>(slot), {identity});
                                }};
  opening.start<ControlOf<SemaphoreControl>>(
      std::make_shared<SemaphoreDriver>(*store, opening.name, count, callbacks, options), count);
}

void open_shards(Opening opening, std::uint32_t count) {
  ShardOptions options{.count = count};
  opening.reader.read("rebalance_after", options.rebalance_after);
  opening.reader.read("observe_only", options.observe_only);
  opening.read_holder(options);
  auto store = opening.open_store(options, options.identity);
  ShardCallbacks callbacks{opening.on_started<ShardsDriver>(give_shard_up),
                           std::bind_front(&EventQueue::stopped, opening.events())};
  opening.start<ControlOf<ShardsControl>>(
      ShardsDriver::make(std::move(store), opening.name, options, std::move(callbacks)), count);
}

void open_job(Opening opening, const char* key) {
  const auto driver = make_election(opening, false);
  const auto ledger = JobRider::attach(*driver, given(key, "key"), run_starter(opening));
  opening.start<ControlOf<ElectorControl>>(driver, 1, [ledger]() -> std::string {
    if (ledger->timed_out()) {
      throw Error{Errc::timed_out,
                  "the job has failed, since its watchdog ran out or its event loop hung for hung_after."};
    }
    if (ledger->succeeded() || ledger->recorded()) {
      return ledger->succeeded() ? "done_here" : "done_elsewhere";
    }
    if (ledger->is_closed()) {
      throw Error{Errc::callback_failed, "the job has failed here, and is not recorded as done."};
    }
    return just_stopped();
  });
}

void open_schedule(Opening opening, const char* period) {
  Schedule schedule;
  parse("the period", given(period, "period"), schedule.period);
  opening.reader.read("offset", schedule.offset);
  opening.reader.read("missed", schedule.missed);
  opening.reader.read("max_run", schedule.max_run);
  opening.reader.read("finish_within", schedule.finish_within);
  const auto driver = make_election(opening, false);
  JobRider::attach(*driver, schedule, run_starter(opening));
  opening.start<ControlOf<ElectorControl>>(driver);
}

}  // namespace
}  // namespace leasehold::c

leasehold_error* leasehold_open_elector(leasehold_store* store, const char* name, leasehold_options options,
                                        leasehold_recipe** recipe) {
  using namespace leasehold::c;
  return guarded([&] {
    Opening opening{"an elector", store, name, options, recipe};
    opening.start<ControlOf<leasehold::ElectorControl>>(make_election(opening, true));
  });
}

leasehold_error* leasehold_open_observer(leasehold_store* store, const char* name, leasehold_options options,
                                         leasehold_recipe** recipe) {
  return leasehold::c::guarded([&] { leasehold::c::open_observer({"an observer", store, name, options, recipe}); });
}

leasehold_error* leasehold_open_slots(leasehold_store* store, const char* name, uint32_t count,
                                      leasehold_options options, leasehold_recipe** recipe) {
  return leasehold::c::guarded([&] { leasehold::c::open_slots({"a semaphore", store, name, options, recipe}, count); });
}

leasehold_error* leasehold_open_shards(leasehold_store* store, const char* name, uint32_t count,
                                       leasehold_options options, leasehold_recipe** recipe) {
  return leasehold::c::guarded(
      [&] { leasehold::c::open_shards({"a group of shards", store, name, options, recipe}, count); });
}

leasehold_error* leasehold_open_job(leasehold_store* store, const char* name, const char* key,
                                    leasehold_options options, leasehold_recipe** recipe) {
  return leasehold::c::guarded([&] { leasehold::c::open_job({"a job", store, name, options, recipe}, key); });
}

leasehold_error* leasehold_open_schedule(leasehold_store* store, const char* name, const char* period,
                                         leasehold_options options, leasehold_recipe** recipe) {
  return leasehold::c::guarded(
      [&] { leasehold::c::open_schedule({"a schedule", store, name, options, recipe}, period); });
}
