#include "http/pool.hpp"

#include <chrono>
#include <utility>
#include <variant>

namespace leasehold::detail::http {
namespace {

core::Instant steady_now() { return core::Instant{std::chrono::steady_clock::now().time_since_epoch()}; }

bool is_routine(unsigned status) { return status / 100 == 2 || status == 404 || status == 409 || status == 422; }

}  // namespace

Operation Pool::keep_ready() {
  plan_.keep(++keepers_ > 0);
  return Operation{[this] {
    plan_.keep(--keepers_ > 0);
    run();
  }};
}

Operation Pool::borrow(const Request& request, Borrower borrower) {
  Id id = 0;
  run([&](auto& step) {
    id = plan_.want(step, request);
    borrowers_[id] = std::move(borrower);
  });
  return Operation{[this, id] {
    if (borrowers_.erase(id) > 0) {
      plan_.forget(id);
      run();
    }
  }};
}

void Pool::give_back(Loan loan, const ReplyParser& reply, unsigned status) {
  const bool reusable = reply.leaves_connection_clean();
  if (!is_routine(status)) {
    if (plan_.erred(steady_now(), loan.id, reusable)) {
      hold(std::move(loan));
    }
  } else if (reusable) {
    plan_.answered(steady_now(), loan.id);
    hold(std::move(loan));
  } else {
    plan_.written_off(loan.id);
  }
  run_soon();
}

void Pool::abandon(Loan loan, std::unique_ptr<ReplyParser> reply) {
  plan_.abandoned(loan.id);
  hold(std::move(loan), std::move(reply));
  run();
}

void Pool::write_off(Id connection) {
  plan_.written_off(connection);
  run_soon();
}

void Pool::renew() {
  run([&](auto& step) { plan_.retire_all(step); });
}

void Pool::run(const std::function<void(ConnectionPlan::Step&)>& input) {
  ConnectionPlan::Step step{{.elapsed = steady_now()}};
  if (input) {
    input(step);
  }
  plan_.proceed(step);
  set_alarm(step.alarm());
  std::ranges::copy(step.take_actions(), std::back_inserter(to_do_));
  // A borrower may call back in.
  if (std::exchange(performing_, true)) {
    return;
  }
  for (; !to_do_.empty(); to_do_.pop_front()) {
    std::visit([this](const auto& each) { perform(each); }, to_do_.front());
  }
  performing_ = false;
}

void Pool::run_soon() {
  if (keepers_ == 0 && borrowers_.empty()) {
    run();
  } else if (!plan_.is_at_rest()) {
    set_alarm(steady_now());
  }
}

void Pool::set_alarm(core::Instant moment) {
  if (std::exchange(alarm_at_, moment) != moment) {
    alarm_ = moment == core::never ? Operation{} : after(executor_, moment - steady_now(), [this] {
      alarm_at_ = core::never;
      run();
    });
  }
}

void Pool::perform(const ConnectionPlan::Grant& grant) {
  auto held = held_.extract(grant.connection);
  if (const auto borrower = borrowers_.extract(grant.request)) {
    borrower.mapped().on_loan({grant.connection, std::move(held.mapped().stream)});
  } else {
    plan_.written_off(grant.connection);
  }
}

void Pool::perform(const ConnectionPlan::Dial& dial) {
  const Id id = dial.connection;
  const auto on_end = [this, id](std::variant<std::unique_ptr<Stream>, core::Failure> result) {
    held_.erase(id);
    if (auto* failure = std::get_if<core::Failure>(&result)) {
      dial_failure_ = std::move(*failure);
      run([&](auto& step) { plan_.dial_failed(step, id); });
    } else {
      hold({id, std::get<std::unique_ptr<Stream>>(std::move(result))});
      run([&](auto& step) { plan_.dialled(step.now(), id); });
    }
  };
  const auto on_accepted = [this, id] {
    plan_.accepted(id);
    set_alarm(steady_now());
  };
  held_[id].dial = dialer_.dial(dial.elsewhere, on_accepted, on_end);
}

void Pool::perform(const ConnectionPlan::Refuse& refuse) {
  if (const auto borrower = borrowers_.extract(refuse.request)) {
    borrower.mapped().on_refusal(refuse.repeated ? std::nullopt : std::optional{dial_failure_});
  }
}

void Pool::hold(Loan loan, std::unique_ptr<ReplyParser> unwanted_reply) {
  const Id id = loan.id;
  if (plan_.has(id)) {
    loan.stream->receive({[this, id](std::string_view bytes) { on_bytes(id, bytes); },
                          [this, id](const core::Failure&) { on_closed(id); }});
    held_[id] = {{}, std::move(loan.stream), std::move(unwanted_reply)};
  }
}

void Pool::on_bytes(Id connection, std::string_view bytes) {
  // Bytes that nobody asked for spoil a connection as surely as a close does.
  const auto& reply = held_.at(connection).unwanted_reply;
  if (!reply || reply->feed(bytes)) {
    on_closed(connection);
  } else if (reply->is_done()) {
    Held held = std::move(held_.extract(connection).mapped());
    const unsigned status = held.unwanted_reply->take_response().status;
    give_back({connection, std::move(held.stream)}, *held.unwanted_reply, status);
  }
}

void Pool::on_closed(Id connection) {
  held_.erase(connection);
  run([&](auto& step) { plan_.closed(step, connection); });
}

}  // namespace leasehold::detail::http
