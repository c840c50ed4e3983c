#include <leasehold/coroutine.hpp>

#include "runtime/term_state.hpp"
#include "support/async.hpp"

#include <boost/asio/append.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/system/system_error.hpp>

#include <functional>
#include <optional>

namespace leasehold {
namespace detail {
namespace {

bool is_abort(std::exception_ptr exception) {
  for (;;) {
    try {
      std::rethrow_exception(exception);
    } catch (const boost::asio::multiple_exceptions& several) {
      exception = several.first_exception();  // From `||` or `&&`, when each branch is aborted.
    } catch (const boost::system::system_error& error) {
      return error.code() == boost::asio::error::operation_aborted;
    } catch (...) {
      return false;
    }
  }
}

bool may_start_work(const Term& term) { return term.valid() && !term.stop_token().stop_requested(); }

/// One coroutine under one term. Owned by its own completion handler, so that it goes with its execution context.
class TermBoundWork : public std::enable_shared_from_this<TermBoundWork> {
 public:
  using Handler = boost::asio::any_completion_handler<void(std::exception_ptr, bool)>;

  TermBoundWork(const Executor& executor, Term term)
      : executor_{executor}, strand_{boost::asio::make_strand(executor)}, term_{std::move(term)} {}

  void start(boost::asio::awaitable<void> work, OnStop on_stop, Handler handler) {
    namespace asio = boost::asio;
    if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
      slot.assign([weak = weak_from_this()](asio::cancellation_type) {
        if (const auto self = weak.lock()) {
          self->cancel();
        }
      });
    }
    auto pending = asio::make_work_guard(asio::get_associated_executor(handler, executor_));
    auto finish = [self = shared_from_this(), handler = std::move(handler),
                   pending = std::move(pending)](const std::exception_ptr& exception) mutable {
      const bool returned = self->guard_ && !exception;
      const bool cut_short = exception && is_abort(exception) && !may_start_work(self->term_);
      self->done_ = true;
      self->on_stop_.reset();
      self->guard_.reset();
      asio::post(self->executor_, asio::append(std::move(handler), cut_short ? nullptr : exception, returned));
    };
    asio::post(strand_, [this, on_stop, work = std::move(work), finish = std::move(finish)]() mutable {
      guard_ = term_.keep();
      if (!guard_) {
        finish(nullptr);
        return;
      }
      on_stop_.emplace(on_stop == OnStop::cancel ? term_.stop_token() : TermState::of(term_)->end_token(),
                       [this] { cancel(); });
      asio::co_spawn(strand_, std::move(work), asio::bind_cancellation_slot(signal_.slot(), std::move(finish)));
    });
  }

 private:
  void cancel() {
    boost::asio::post(strand_, [weak = weak_from_this()] {
      if (const auto self = weak.lock(); self && !self->done_) {
        self->signal_.emit(boost::asio::cancellation_type::terminal);
      }
    });
  }

  Executor executor_;
  Executor strand_;
  Term term_;
  Term::Guard guard_;
  boost::asio::cancellation_signal signal_;
  bool done_ = false;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

}  // namespace

void start_while_leading(const Executor& executor, Term term, boost::asio::awaitable<void> work, OnStop on_stop,
                         boost::asio::any_completion_handler<void(std::exception_ptr, bool)> handler) {
  std::make_shared<TermBoundWork>(executor, std::move(term))->start(std::move(work), on_stop, std::move(handler));
}

}  // namespace detail

boost::asio::awaitable<bool> idle_for(Term term, std::chrono::nanoseconds time) {
  namespace asio = boost::asio;
  if (!detail::may_start_work(term)) {
    co_return false;
  }
  // A real timer keeps the coroutine, and takes its cancellation. It expires only when it is told to.
  const auto executor = co_await asio::this_coro::executor;
  const auto timer = std::make_shared<asio::steady_timer>(executor, asio::steady_timer::time_point::max());
  const std::function<void()> wake = [executor, weak = std::weak_ptr{timer}] {
    asio::post(executor, [weak] {
      if (const auto waiting = weak.lock()) {
        waiting->expires_at({});
      }
    });
  };
  const auto clock = detail::TermState::of(term)->tenure().clock;
  const std::stop_callback on_stop{term.stop_token(), wake};
  Operation alarm;
  if (time > core::Duration::zero()) {
    alarm = clock->alarm(executor, clock->elapsed() + std::min<core::Duration>(time, std::chrono::years{100}), wake);
  } else {
    wake();
  }
  boost::system::error_code ignored;
  co_await timer->async_wait(asio::redirect_error(asio::use_awaitable, ignored));
  const bool was_cancelled = timer->expiry() == asio::steady_timer::time_point::max();
  co_return was_cancelled ? false : detail::may_start_work(term);
}

}  // namespace leasehold
