// The public classes of all recipes on one Sandbox, through faults, bad callbacks and operators, from a seed.
// SEEDS=1000 runs more of them.

#include <leasehold/background_elector.hpp>
#include <leasehold/background_semaphore.hpp>
#include <leasehold/background_shards.hpp>
#include <leasehold/core/lease_kind.hpp>
#include <leasehold/elector.hpp>
#include <leasehold/heartbeat.hpp>
#include <leasehold/jobs.hpp>
#include <leasehold/membership.hpp>
#include <leasehold/observer.hpp>
#include <leasehold/semaphore.hpp>
#include <leasehold/shard_group.hpp>
#include <leasehold/shards.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "support/strings.hpp"

#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <set>
#include <thread>

namespace test::together {
namespace {

using namespace leasehold;
using core::detail::Random;
using testing::Sandbox;

constexpr std::size_t slot_count = 2;
constexpr Shard shard_count = 6;
const Logger silent{LogLevel::off};

struct Tantrum : std::runtime_error {
  Tantrum() : std::runtime_error{"a callback throws"} {}
};

/// Each call on the sandbox can let some callback throw, which ends that recipe's run and cuts the call short.
void despite_tantrums(const std::function<void()>& call) {
  for (;;) {
    try {
      call();
      return;
    } catch (const Tantrum&) {  // NOLINT(bugprone-empty-catch): try again.
    }
  }
}

/// Judges the terms from outside. Safe from any thread.
class Ledger {
 public:
  void started(const std::string& work, const Term& term) {
    const std::scoped_lock lock{mutex_};
    for (const Term& other : terms_[work]) {
      // In this order: a term that is valid now was valid when the other was looked at.
      if ((other.valid() || other.token() >= term.token()) && term.valid()) {
        faults_.push_back(work + " has two terms, or a token that does not rise");
      }
    }
    terms_[work].push_back(term);
  }

  void require(bool holds, const std::string& fault) {
    const std::scoped_lock lock{mutex_};
    holds ? void() : faults_.push_back(fault);
  }

  [[nodiscard]] std::size_t served() const {
    const std::scoped_lock lock{mutex_};
    return static_cast<std::size_t>(std::ranges::count_if(terms_, [](const auto& work) {
      return work.first != "job" && std::ranges::any_of(work.second, &Term::valid);
    }));
  }

  [[nodiscard]] std::vector<std::string> faults() const {
    const std::scoped_lock lock{mutex_};
    return faults_;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::vector<Term>> terms_;
  std::vector<std::string> faults_;
};

/// One life of a replica, which takes part in every recipe.
class Service {
 public:
  enum class Mood : std::uint8_t { good, slow, wedged, throwing };

  Service(Sandbox& sandbox, Ledger& ledger, const std::string& name, bool has_threads)
      : sandbox_{sandbox}, ledger_{ledger}, name_{name}, has_threads_{has_threads}, store_{sandbox.open(name)} {
    const Options options{.identity = name, .logger = silent};
    const ShardOptions sharing{.count = shard_count, .identity = name, .logger = silent};
    const Callbacks leading{[this](const Term& term) { start("lead", term); }, [this](StopReason) { stop("lead"); }};
    const SlotCallbacks holding{
        [this](std::size_t slot, const Term& term) { start("slot " + std::to_string(slot), term); },
        [this](std::size_t slot, StopReason) { stop("slot " + std::to_string(slot)); }};
    const ShardCallbacks owning{
        [this](Shard shard, const Term& term) { start("shard " + std::to_string(shard), term); },
        [this](Shard shard, StopReason) { stop("shard " + std::to_string(shard)); }};
    if (has_threads) {
      elector_ = &add<BackgroundElector>(sandbox.lease("lead", name), leading, options);
      add<BackgroundSemaphore>(sandbox.source(name), "slots", slot_count, holding, options);
      add<BackgroundShards>(sandbox.source(name), "group", owning, sharing);
    } else {
      elector_ = &run(add<Elector>(store_->lock("lead"), leading, options));
      run(add<Semaphore>(store_, "slots", slot_count, holding, options));
      run(add<Shards>(store_, "group", owning, sharing));
    }
    run(add<Heartbeat>(store_->labelled_lock("beat-" + name, {{"app", "x"}}), HeartbeatCallbacks{},
                       HeartbeatOptions{.identity = name, .logger = silent}));
    run(add<Membership>(store_->select("app!=y"), nullptr, MembershipOptions{.collect_after = 1s, .logger = silent}));
    beats_ = &run(add<Membership>(store_->select("app=x"), nullptr, MembershipOptions{.logger = silent}));
    observer_ = &run(add<Observer>(store_->lock("lead"), nullptr, ObserverOptions{.logger = silent}));
    take_up_job(options);
  }

  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): a test's failure.
  ~Service() {
    mood = Mood::good;
    despite_tantrums([this] { sandbox_.crash(name_); });
    recipes_.clear();
    despite_tantrums([this] { sandbox_.advance(); });
  }

  void stop_all() { std::ranges::for_each(recipes_, &RunControl::stop); }
  [[nodiscard]] ElectorControl& elector() const { return *elector_; }

  [[nodiscard]] bool sees_all_well(std::size_t services) const {
    const auto members = beats_->members();
    return members && members->size() == services && !observer_->leader().identity.empty();
  }

  std::atomic<Mood> mood = Mood::good;

 private:
  template <class Recipe, class... Arguments>
  Recipe& add(Arguments&&... arguments) {
    const auto recipe = std::make_shared<Recipe>(std::forward<Arguments>(arguments)...);
    recipes_.push_back(recipe);
    return *recipe;
  }

  template <class Recipe>
  static Recipe& run(Recipe& recipe) {
    recipe.async_run([](const auto&) {});
    return recipe;
  }

  void take_up_job(const Options& options) {
    auto& runner = add<Elector>(store_->lock("job"), Callbacks{}, options);
    attach_job(runner, "v1", [this](const JobRun& job) {
      ledger_.started("job", job.term());
      ledger_.require(done_keys(sandbox_.store().get("job").value_or(core::Record{})).empty(), "a job runs again");
      job.succeed();
    });
    run(runner);
  }

  void start(const std::string& work, const Term& term) {
    ledger_.started(work, term);
    {
      const std::scoped_lock lock{mutex_};
      ledger_.require(working_.insert(work).second, work + " starts twice");
      if (mood == Mood::slow || mood == Mood::wedged) {
        const auto guard = std::make_shared<Term::Guard>(term.keep());
        timers_.push_back(sandbox_.after(mood == Mood::slow ? 10s : 50s, [guard] { guard->reset(); }));
      }
    }
    mood == Mood::wedged ? term.arm_watchdog(3s) : misbehave();
  }

  void stop(const std::string& work) {
    {
      const std::scoped_lock lock{mutex_};
      ledger_.require(working_.erase(work) == 1, work + " stops with no start");
    }
    misbehave();
  }

  void misbehave() {
    if (auto throwing = Mood::throwing; mood.compare_exchange_strong(throwing, Mood::good)) {
      throw Tantrum{};
    }
    for (const auto until = sandbox_.elapsed() + 8s;
         has_threads_ && mood == Mood::slow && sandbox_.elapsed() < until;) {
      std::this_thread::sleep_for(200us);
    }
  }

  Sandbox& sandbox_;
  Ledger& ledger_;
  std::string name_;
  bool has_threads_;
  std::shared_ptr<Store> store_;
  std::mutex mutex_;
  std::set<std::string> working_;
  std::list<Operation> timers_;
  std::vector<std::shared_ptr<RunControl>> recipes_;
  ElectorControl* elector_ = nullptr;
  Membership* beats_ = nullptr;
  Observer* observer_ = nullptr;
};

class Run {
 public:
  explicit Run(std::uint64_t seed) : random_{seed} {
    for (std::size_t index = 0; index < services_.size(); ++index) {
      restart(index);
    }
    pass(5s);
  }

  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() = default;

  void step() {
    const std::size_t index = random_.below(services_.size());
    Service& service = *services_.at(index);
    switch (random_.below(10)) {
      case 0: despite_tantrums([&] { faults_.push_back(sandbox_.partition(name_of(index))); }); break;
      case 1: despite_tantrums([&] { faults_.push_back(sandbox_.pause(name_of(index))); }); break;
      case 2: faults_.clear(); break;
      case 3:
      case 7: restart(index); break;
      case 4: service.stop_all(); break;
      case 5: random_.below(2) == 0 ? service.elector().step_down() : expire_group(); break;
      case 6: service.mood = static_cast<Service::Mood>(random_.below(4)); break;
      default: operate();
    }
    pass(std::chrono::milliseconds{random_.below(12'000)});
  }

  /// Whether all the work comes to be done, once the faults have ended.
  bool recovers(bool with_restarts) {
    faults_.clear();
    for (std::size_t index = 0; index < services_.size(); ++index) {
      services_.at(index)->mood = Service::Mood::good;
      with_restarts ? restart(index) : void();
    }
    const auto all_is_well = [&] {
      return ledger.served() == 1 + slot_count + shard_count &&
             (!with_restarts || services_.front()->sees_all_well(services_.size()));
    };
    for (int count = 0; count < 300 && !all_is_well(); ++count) {
      pass(1s);
    }
    return eventually(all_is_well, 10s);
  }

  /// Any two that stay can do all the work, whatever state the others are in.
  void bring_in_reserves() {
    for (const char* name : {"reserve-a", "reserve-b"}) {
      reserves_.emplace_back(sandbox_, ledger, name, false);
    }
  }

  Ledger ledger;

 private:
  static std::string name_of(std::size_t index) { return "pod-" + std::to_string(index); }

  void restart(std::size_t index) {
    services_.at(index).reset();
    services_.at(index).emplace(sandbox_, ledger, name_of(index), index == 0);
  }

  void expire_group() {
    if (sandbox_.store().get("group")) {
      despite_tantrums([this] { sandbox_.expire("group"); });
    }
  }

  void pass(core::Duration time) {
    const auto until = sandbox_.elapsed() + time;
    do {
      despite_tantrums([&] { sandbox_.advance(std::min<core::Duration>(2s, until - sandbox_.elapsed())); });
      std::this_thread::yield();
    } while (sandbox_.elapsed() < until);
  }

  std::string some_lease() {
    std::vector<std::string> names{"lead", "job", "group", "slots-slot-0", "beat-pod-1"};
    if (const auto table = sandbox_.store().get("group")) {
      for (const auto& member : read_shard_group("group", *table).value_or(ShardGroup{}).members) {
        names.push_back(member.lease);
      }
    }
    return names.at(random_.below(names.size()));
  }

  /// Only while all can see it, since no client can guarantee more.
  void operate() {
    faults_.clear();
    pass(16s);
    const std::string name = some_lease();
    auto lease = sandbox_.store().get(name).value_or(core::Record{});
    const auto action = random_.below(8);
    switch (action) {
      case 0: lease.spec.holder.clear(); break;
      case 1: lease.spec.holder = "stranger"; break;
      case 2: lease.step_down = lease.spec.acquire_time; break;
      case 3: lease.successor = core::Successor{"pod-1", 5}; break;
      case 4: lease.notes.clear(); break;
      case 5: lease.notes[std::array{"shards", "table", "slots"}.at(random_.below(3))] = "2"; break;
      default: break;
    }
    sandbox_.store().put(name, lease);
    pass(action == 5 ? 20s : 0s);
    // A Lease that shows a stranger or another kind may be left alone for good.
    if (action == 1 || action == 5 || action == 6) {
      sandbox_.store().erase(name);
    }
    pass(16s);
  }

  Random random_;
  Sandbox sandbox_;
  std::array<std::optional<Service>, 3> services_;
  std::list<Service> reserves_;
  std::vector<Operation> faults_;
};

TEST_CASE("all recipes together keep one owner through faults, bad callbacks and operators, and then recover") {
  const auto seeds = detail::parse_integer<std::uint64_t>(detail::environment("SEEDS")).value_or(10);
  const auto seed = GENERATE_COPY(range(std::uint64_t{1}, seeds + 1));
  CAPTURE(seed);
  Run run{seed};
  for (int count = 0; count < 25; ++count) {
    run.step();
  }
  const bool with_restarts = seed % 2 == 0;
  with_restarts ? void() : run.bring_in_reserves();
  CHECK(run.recovers(with_restarts));
  CHECK(run.ledger.faults() == std::vector<std::string>{});
}

}  // namespace
}  // namespace test::together
