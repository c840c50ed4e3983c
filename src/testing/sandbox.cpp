#include <leasehold/core/text.hpp>
#include <leasehold/elector.hpp>
#include <leasehold/semaphore_control.hpp>
#include <leasehold/shard_group.hpp>
#include <leasehold/testing/manual_clock.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>
#include <leasehold/testing/sleep.hpp>

#include "support/async.hpp"
#include "support/quiet_thread.hpp"
#include "testing/replica.hpp"

#include <boost/asio/append.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <algorithm>
#include <future>
#include <list>
#include <map>
#include <mutex>

namespace leasehold::testing {
namespace {

/// Those whose holders do the work of the recipe `name`.
std::vector<std::string> leases_of_recipe(const MemoryStore& store, const std::string& name) {
  const auto record = store.get(name);
  std::vector<std::string> leases;
  if (const auto group = record ? read_shard_group(name, *record) : std::nullopt) {
    std::ranges::transform(group->members, std::back_inserter(leases), &ShardGroup::Member::lease);
  } else if (record) {
    leases.push_back(name);
  } else {
    for (std::size_t index = 0; index < most_slots; ++index) {
      if (store.get(slot_lease_name(name, index))) {
        leases.push_back(slot_lease_name(name, index));
      }
    }
    if (leases.empty()) {
      throw Error{Errc::invalid_name, "there is no Lease, group or semaphore " + quote(name) +
                                          " to expire. Check the name, and start a replica first."};
    }
  }
  return leases;
}

}  // namespace

class Sandbox::State {
 public:
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
  ~State() {
    rivals_.clear();
    on_its_thread([this] { settle(); });
    io_.stop();
    thread_.join();
  }

  MemoryStore& store() { return store_; }
  ManualClock& clock() { return *clock_; }
  detail::PeerPaths& paths() { return *paths_; }
  [[nodiscard]] std::shared_ptr<const void> keep_context() const { return context_; }
  [[nodiscard]] core::Duration elapsed() const { return clock_->elapsed().time_since_epoch(); }

  std::shared_ptr<Store> open(const std::string& name) {
    const std::scoped_lock lock{replicas_mutex_};
    auto& replica = replicas_[name];
    replica = replica ? replica : std::make_shared<detail::Replica>(io_, clock_, paths_, thread_work_, name);
    return store_.open(replica->executor(), name, replica);
  }

  detail::Replica& replica(const std::string& name) {
    const std::scoped_lock lock{replicas_mutex_};
    if (const auto found = replicas_.find(name); found != replicas_.end()) {
      return *found->second;
    }
    std::string known;
    for (const auto& [each, replica] : replicas_) {
      known += " " + quote(each);
    }
    throw Error{Errc::invalid_name, "there is no replica " + quote(name) +
                                        ". That is the name given to open(), source(), lease() or lock(), and not the "
                                        "elector's identity. The sandbox has:" +
                                        (known.empty() ? " none" : known)};
  }

  Operation after(core::Duration delay, std::function<void()> handler) {
    // Whichever of the alarm and the cancellation comes first takes the handler, on whatever thread.
    struct Timer {
      std::recursive_mutex mutex;
      std::function<void()> handler;
      Operation alarm;
    };
    const auto timer = std::make_shared<Timer>();
    const std::scoped_lock lock{timer->mutex};
    timer->handler = std::move(handler);
    const auto due = clock_->elapsed() + std::min(delay, core::never - clock_->elapsed());
    timer->alarm = clock_->alarm(io_.get_executor(), due, [weak = std::weak_ptr{timer}] {
      if (const auto ringing = weak.lock()) {
        const std::scoped_lock calling{ringing->mutex};
        if (const auto code = std::exchange(ringing->handler, nullptr)) {
          code();
        }
      }
    });
    return Operation{[timer, context = context_] {
      const std::scoped_lock cancelling{timer->mutex};
      timer->handler = nullptr;
      boost::asio::post(*context, [timer] { timer->alarm = {}; });
    }};
  }

  void advance(core::Duration duration) {
    if (io_.get_executor().running_in_this_thread()) {
      if (duration > core::Duration::zero()) {
        throw Error{Errc::rejected,
                    "time cannot be advanced from a timer or a callback on the sandbox's own thread. Call advance() or "
                    "expire() from the test."};
      }
      return;  // Whatever is due follows when this handler returns.
    }
    const std::scoped_lock one_at_a_time{mutex_};
    std::exception_ptr failure;
    on_its_thread([&] {
      const auto until = clock_->elapsed() + std::min(duration, core::never - clock_->elapsed());
      for (settle(); clock_->elapsed() < until && !failure_; settle()) {
        clock_->advance(std::min(until, clock_->next_alarm()) - clock_->elapsed());
      }
      failure = std::exchange(failure_, nullptr);
    });
    if (failure) {
      std::rethrow_exception(failure);
    }
  }

  void add_rival(const std::string& name, const Options& options) {
    auto lease = open(options.identity)->lock(name);
    const std::scoped_lock lock{replicas_mutex_};
    rivals_.emplace_back(std::move(lease), Callbacks{}, options).async_run([](const auto&) {});
  }

 private:
  void on_its_thread(const std::function<void()>& code) {
    std::packaged_task<void()> task{code};
    auto done = task.get_future();
    boost::asio::post(io_, [task = std::move(task)]() mutable { task(); });
    done.get();
  }

  void settle() {
    for (bool has_news = true; has_news; has_news = thread_work_->await()) {
      keeping_failures([this] { io_.poll(); });
    }
  }

  /// Calls `run` again whenever a handler's exception leaves it.
  void keeping_failures(const std::function<void()>& run) {
    for (;;) {
      try {
        run();
        return;
      } catch (...) {
        failure_ = failure_ ? failure_ : std::current_exception();
      }
    }
  }

  std::shared_ptr<boost::asio::io_context> context_ = std::make_shared<boost::asio::io_context>();
  boost::asio::io_context& io_ = *context_;
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_{io_.get_executor()};
  std::shared_ptr<ManualClock> clock_ = std::make_shared<ManualClock>();
  MemoryStore store_{clock_};
  std::shared_ptr<detail::PeerPaths> paths_ = std::make_shared<detail::PeerPaths>();
  std::shared_ptr<detail::ThreadWork> thread_work_ = std::make_shared<detail::ThreadWork>();
  std::mutex mutex_;
  std::mutex replicas_mutex_;
  std::map<std::string, std::shared_ptr<detail::Replica>> replicas_;
  std::list<Elector> rivals_;
  /// Touched only on the thread.
  std::exception_ptr failure_;
  std::thread thread_ = leasehold::detail::start_quiet_thread([this] { keeping_failures([this] { io_.run(); }); });
};

Sandbox::Sandbox() : state_{std::make_unique<State>()} {}

Sandbox::~Sandbox() = default;

LockSource Sandbox::lease(std::string name, std::string replica) {
  return source(std::move(replica)).lease(std::move(name));
}

std::unique_ptr<Lock> Sandbox::lock(const std::string& name, const std::string& replica) {
  return open(replica)->lock(name);
}

StoreSource Sandbox::source(std::string replica) {
  // An elector that was destroyed by its own work winds up on detached threads, which can outlast this.
  return StoreSource{[this, replica = std::move(replica), context = state_->keep_context()](const LockContext&) {
    return open(replica);
  }};
}

std::shared_ptr<Store> Sandbox::open(const std::string& replica) { return state_->open(replica); }

void Sandbox::advance(std::chrono::nanoseconds duration) { state_->advance(duration); }

// Each fault first lets what is under way finish, so that a test goes the same way each time.
Operation Sandbox::partition(const std::string& replica) {
  advance();
  auto from_store = std::make_shared<Operation>(store().partition(replica));
  return leasehold::detail::holding(std::move(from_store), state_->paths().cut(replica));
}

Operation Sandbox::outage() {
  advance();
  return store().outage();
}

Operation Sandbox::pause(const std::string& replica) {
  advance();
  return state_->replica(replica).pause();
}

void Sandbox::crash(const std::string& replica) {
  advance();
  state_->replica(replica).crash();
  advance();
}

Operation Sandbox::after(std::chrono::nanoseconds delay, std::function<void()> handler) {
  return state_->after(delay, std::move(handler));
}

void Sandbox::skip(std::chrono::nanoseconds duration) {
  advance();
  state_->clock().shift_wall(duration);
}

core::WallTime Sandbox::time_of_day() const { return state_->clock().wall(); }

std::chrono::nanoseconds Sandbox::elapsed() const { return state_->elapsed(); }

void Sandbox::expire(const std::string& name) {
  advance();
  std::vector<Operation> cuts;
  core::Duration longest{};
  for (const std::string& lease : leases_of_recipe(store(), name)) {
    if (const auto record = store().get(lease)) {
      cuts.push_back(store().partition_holder(lease));
      longest = std::max(longest, record->spec.duration ? *record->spec.duration : Timings{}.lease_duration);
    }
  }
  advance(longest);
  cuts.clear();
  advance();
}

void Sandbox::add_rival(const std::string& name, const std::string& identity, std::int32_t priority) {
  advance();
  state_->add_rival(name, {.identity = identity, .priority = priority, .logger = {.level = LogLevel::off}});
  advance();
}

std::string Sandbox::holder(const std::string& name) {
  advance();
  return store().get(name).value_or(core::Record{}).spec.holder;
}

MemoryStore& Sandbox::store() { return state_->store(); }

void detail::start_sleep(Sandbox& sandbox, const boost::asio::any_io_executor& executor, std::chrono::nanoseconds delay,
                         boost::asio::any_completion_handler<void(boost::system::error_code)> handler) {
  namespace asio = boost::asio;
  // A real timer that never expires keeps the handler, and takes its cancellation.
  struct Sleep {
    asio::steady_timer waiting;
    Operation alarm{};
    bool is_over = false;
  };
  const auto sleep = std::make_shared<Sleep>(Sleep{{executor, asio::steady_timer::time_point::max()}});
  const auto slot = asio::get_associated_cancellation_slot(handler);
  sleep->waiting.async_wait(asio::bind_cancellation_slot(
      slot, [sleep, executor, handler = std::move(handler)](const boost::system::error_code& error) mutable {
        asio::post(executor, asio::append(std::move(handler), sleep->is_over ? boost::system::error_code{} : error));
      }));
  sleep->alarm = sandbox.after(delay, [weak = std::weak_ptr{sleep}, executor] {
    asio::post(executor, [weak] {
      if (const auto ended = weak.lock()) {
        ended->is_over = true;
        ended->waiting.cancel();
      }
    });
  });
}

}  // namespace leasehold::testing
