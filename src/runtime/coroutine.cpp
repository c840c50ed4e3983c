#include <leasehold/coroutine.hpp>

#include "support/async.hpp"

#include <boost/asio/append.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/system/system_error.hpp>

#include <functional>
#include <optional>

namespace leasehold::detail {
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

/// One coroutine under one term. Owned by its own completion handler, so that it goes with its execution context.
class TermBoundWork : public std::enable_shared_from_this<TermBoundWork> {
 public:
  using Handler = boost::asio::any_completion_handler<void(std::exception_ptr, bool)>;

  TermBoundWork(const Executor& executor, Term term)
      : executor_{executor}, strand_{boost::asio::make_strand(executor)}, term_{std::move(term)} {}

  void start(boost::asio::awaitable<void> work, Handler handler) {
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
      const bool cut_short = exception && is_abort(exception) && self->term_.stop_token().stop_requested();
      self->done_ = true;
      self->on_stop_.reset();
      self->guard_.reset();
      asio::post(self->executor_, asio::append(std::move(handler), cut_short ? nullptr : exception, returned));
    };
    asio::post(strand_, [this, work = std::move(work), finish = std::move(finish)]() mutable {
      guard_ = term_.keep();
      if (!guard_) {
        finish(nullptr);
        return;
      }
      on_stop_.emplace(term_.stop_token(), [this] { cancel(); });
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

void start_while_leading(const Executor& executor, Term term, boost::asio::awaitable<void> work,
                         boost::asio::any_completion_handler<void(std::exception_ptr, bool)> handler) {
  std::make_shared<TermBoundWork>(executor, std::move(term))->start(std::move(work), std::move(handler));
}

}  // namespace leasehold::detail
