#include <leasehold/elector.hpp>
#include <leasehold/testing/manual_clock.hpp>
#include <leasehold/testing/memory_store.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "support/quiet_thread.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <algorithm>
#include <future>
#include <list>
#include <mutex>

namespace leasehold::testing {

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
  [[nodiscard]] std::shared_ptr<const void> keep_context() const { return context_; }
  [[nodiscard]] boost::asio::any_io_executor executor() const { return io_.get_executor(); }

  void advance(core::Duration duration) {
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
    const std::scoped_lock one_at_a_time{mutex_};
    rivals_.emplace_back(store_.lock(executor(), name, options.identity), Callbacks{}, options)
        .async_run([](const auto&) {});
  }

 private:
  void on_its_thread(const std::function<void()>& code) {
    std::packaged_task<void()> task{code};
    auto done = task.get_future();
    boost::asio::post(io_, [task = std::move(task)]() mutable { task(); });
    done.get();
  }

  void settle() {
    keeping_failures([this] { io_.poll(); });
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
  std::mutex mutex_;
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

std::unique_ptr<Lock> Sandbox::lock(std::string name, std::string replica) {
  return store().lock(state_->executor(), std::move(name), std::move(replica));
}

StoreSource Sandbox::source(std::string replica) {
  // An elector that was destroyed by its own work winds up on detached threads, which can outlast this.
  return StoreSource{[this, replica = std::move(replica), context = state_->keep_context()](const LockContext&) {
    return open(replica);
  }};
}

std::shared_ptr<Store> Sandbox::open(std::string replica) {
  return store().open(state_->executor(), std::move(replica));
}

void Sandbox::advance(std::chrono::nanoseconds duration) { state_->advance(duration); }

// Each fault first lets what is under way finish, so that a test goes the same way each time.
Operation Sandbox::partition(const std::string& replica) {
  advance();
  return store().partition(replica);
}

void Sandbox::expire(const std::string& name) {
  advance();
  if (const auto record = store().get(name)) {
    const auto cut = store().partition_holder(name);
    advance(record->spec.duration ? core::Duration{*record->spec.duration} : Timings{}.lease_duration);
  }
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

}  // namespace leasehold::testing
