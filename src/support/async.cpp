#include "support/async.hpp"

#include "support/job_thread.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <mutex>
#include <optional>
#include <system_error>
#include <utility>

namespace leasehold::detail {
namespace {

/// Lives for as long as its wait is pending, so that an execution context which is destroyed frees the handler.
struct Wait {
  Wait(const Executor& executor, std::function<void()> on_time) : timer{executor}, handler{std::move(on_time)} {}

  boost::asio::steady_timer timer;
  std::function<void()> handler;
};

std::weak_ptr<Wait> start_wait(const Executor& executor, std::chrono::nanoseconds delay,
                               std::function<void()> handler) {
  auto wait = std::make_shared<Wait>(executor, std::move(handler));
  wait->timer.expires_after(delay);
  wait->timer.async_wait([wait](const boost::system::error_code&) {
    if (const auto due = std::exchange(wait->handler, nullptr)) {
      due();
    }
  });
  return wait;
}

Operation cancelling(std::weak_ptr<Wait> weak) {
  return Operation{[weak = std::move(weak)] {
    if (const auto wait = weak.lock()) {
      const auto dropped = std::exchange(wait->handler, nullptr);
      wait->timer.cancel();
    }
  }};
}

/// The way back from a background thread, open only while the executor's context is known to be alive.
struct Mailbox {
  std::mutex mutex;
  std::optional<Executor> executor;
  std::weak_ptr<Wait> wait;
};

class BackgroundJob {
 public:
  BackgroundJob(const Executor& executor, std::shared_ptr<JobThread> thread, std::function<void()> work,
                std::function<void()> done)
      : executor_{executor}, thread_{std::move(thread)}, work_{std::move(work)} {
    mailbox_->executor = executor;
    auto closer = std::make_shared<Operation>([mailbox = mailbox_] {
      const std::scoped_lock lock{mailbox->mutex};
      mailbox->executor.reset();
    });
    mailbox_->wait =
        start_wait(executor, std::chrono::nanoseconds::max(), [closer, done = std::move(done)] { done(); });
    wait_ = cancelling(mailbox_->wait);
  }

  void start() {
    const auto job = [mailbox = mailbox_, work = work_, skippable = thread_ != nullptr] {
      if (!skippable || !mailbox->wait.expired()) {
        work();
        report(*mailbox);
      }
    };
    if (thread_ ? thread_->submit(job) : JobThread{}.submit(job)) {
      work_ = nullptr;
    } else {
      // A pod at its limit of processes. The caller's time-out bounds the retries.
      retry_ = after(executor_, std::chrono::milliseconds{100}, [this] { start(); });
    }
  }

 private:
  static void report(Mailbox& mailbox) {
    const std::scoped_lock lock{mailbox.mutex};
    if (mailbox.executor) {
      boost::asio::post(*mailbox.executor, [weak = mailbox.wait] {
        if (const auto wait = weak.lock()) {
          wait->timer.cancel();
        }
      });
    }
  }

  Executor executor_;
  std::shared_ptr<JobThread> thread_;
  std::function<void()> work_;
  std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  Operation wait_;
  Operation retry_;
};

}  // namespace

Operation after(const Executor& executor, std::chrono::nanoseconds delay, std::function<void()> handler) {
  return cancelling(start_wait(executor, delay, std::move(handler)));
}

Operation in_background(const Executor& executor, std::function<void()> work, std::function<void()> done) {
  return in_background(executor, nullptr, std::move(work), std::move(done));
}

Operation in_background(const Executor& executor, std::shared_ptr<JobThread> thread, std::function<void()> work,
                        std::function<void()> done) {
  return start_job<BackgroundJob>(executor, std::move(thread), std::move(work), std::move(done));
}

}  // namespace leasehold::detail
