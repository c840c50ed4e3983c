#include <leasehold/elector.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "store_contract.hpp"

#include <boost/asio/error.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <atomic>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

namespace test {
namespace {

using leasehold::Elector;

enum class Moment : std::uint8_t { new_leader, started, stopped, log, stop_token, random };

leasehold::Options brisk_options() { return {.timings = {60s, 50s, 100ms}, .logger = {leasehold::LogLevel::off}}; }

/// An io_context run by several threads, which end when it runs out of work.
class Threads {
 public:
  explicit Threads(boost::asio::io_context& io) : work_{io.get_executor()} {
    for (int count = 0; count < 4; ++count) {
      threads_.emplace_back([&io] { io.run(); });
    }
  }

 private:
  std::vector<std::jthread> threads_;
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_;
};

/// An elector that is stopped or destroyed at one kind of moment.
class Victim {
 public:
  Victim(std::unique_ptr<leasehold::Lock> lock, Moment moment, bool destroys) : moment_{moment}, destroys_{destroys} {
    auto options = brisk_options();
    options.logger = {leasehold::LogLevel::debug, [this](const auto&) { at(Moment::log); }};
    elector_ = std::make_unique<Elector>(std::move(lock),
                                         leasehold::Callbacks{[this](const leasehold::Term& term) { on_started(term); },
                                                              [this](leasehold::StopReason) { at(Moment::stopped); },
                                                              [this](const std::string&) { at(Moment::new_leader); }},
                                         options);
    const std::scoped_lock starting{mutex_};
    elector_->async_run([this](boost::system::error_code error) {
      result_ = error;
      ++completions_;
    });
  }

  void end() {
    std::unique_lock lock{mutex_};
    if (destroys_) {
      auto doomed = std::move(elector_);
      lock.unlock();
      if (doomed) {
        doomed.reset();
        destroyed_ = true;
      }
    } else {
      elector_->stop();
    }
  }

  void check_ending() {
    REQUIRE(eventually([&] { return completions_ > 0; }));
    CHECK(result_ == (destroys_ ? boost::asio::error::operation_aborted : boost::system::error_code{}));
    CHECK_FALSE(term_.valid());
    CHECK(term_.stop_token().stop_requested());
  }

  [[nodiscard]] int late_calls_and_extra_completions() const { return late_calls_ + completions_ - 1; }

 private:
  void at(Moment moment) {
    late_calls_ += destroyed_ ? 1 : 0;
    if (moment == moment_) {
      end();
    }
  }

  void on_started(const leasehold::Term& term) {
    term_ = term;
    if (moment_ == Moment::stop_token) {
      on_stop_.emplace(term.stop_token(), [this] { end(); });
    }
    if (moment_ == Moment::stopped || moment_ == Moment::stop_token) {
      const std::scoped_lock lock{mutex_};
      elector_->stop();
    }
    at(Moment::started);
  }

  Moment moment_;
  bool destroys_;
  std::mutex mutex_;
  std::unique_ptr<Elector> elector_;
  leasehold::Term term_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
  boost::system::error_code result_;
  std::atomic<int> completions_ = 0;
  std::atomic<int> late_calls_ = 0;
  std::atomic<bool> destroyed_ = false;
};

}  // namespace

void check_elector_lifetimes(const std::function<StoreUnderTest()>& new_store) {
  std::mt19937 random{20260101};  // NOLINT(cert-msc51-cpp): tests are seeded.
  const auto some_pause = [&] { return std::chrono::microseconds{random() % (1U << (6 + random() % 10))}; };

  for (int round = 0; round < 60; ++round) {
    const auto moment = static_cast<Moment>(std::min(round / 2, static_cast<int>(Moment::random)));
    const bool destroys = round % 2 == 1;
    CAPTURE(round);
    const auto store = new_store();
    boost::asio::io_context io;
    Victim victim{store.source.lease("x")({io.get_executor(), {}}), moment, destroys};
    {
      const Threads threads{io};
      if (moment == Moment::random) {
        std::this_thread::sleep_for(some_pause());
        victim.end();
      }
      victim.check_ending();
    }
    CHECK(victim.late_calls_and_extra_completions() == 0);
  }

  // The context itself goes, with requests in flight and the completion never delivered.
  for (int round = 0; round < 20; ++round) {
    auto witness = std::make_shared<int>();
    const std::weak_ptr<int> handler_lives = witness;
    {
      const auto store = new_store();
      boost::asio::io_context io;
      auto elector = std::make_shared<Elector>(store.source.lease("x")({io.get_executor(), {}}), leasehold::Callbacks{},
                                               brisk_options());
      // In odd rounds the handler owns the elector, as a coroutine's frame would.
      elector->async_run([witness = std::move(witness), owned = round % 2 == 1 ? elector : nullptr](auto) {});
      io.run_for(some_pause());
    }
    CHECK(handler_lives.expired());
  }
}

}  // namespace test
