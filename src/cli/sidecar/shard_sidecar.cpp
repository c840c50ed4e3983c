#include "sidecar/shard_sidecar.hpp"

#include <leasehold/core/text.hpp>

#include "support/logging.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace leasehold::cli {

ShardSidecar::ShardSidecar(boost::asio::io_context& io, const CommonFlags& common, const ShardsFlags& flags,
                           Shards& shards)
    : shards_{shards},
      logger_{common.logger},
      timings_{flags.options.timings},
      release_on_close_{flags.release_on_close},
      most_unsent_{3 * std::size_t{flags.options.count} + 10'000},
      socket_{io,
              *flags.socket,
              common.logger,
              R"({"request":"drained","shard":S,"token":"N"}, where N is the term's token_text, )"
              R"({"request":"owner","key":"K"}, {"request":"withdraw"} or {"request":"rejoin"}.)",
              {[this] { update_membership(); }, std::bind_front(&ShardSidecar::on_message, this),
               std::bind_front(&ShardSidecar::on_closed, this)}},
      reading_check_{io} {}

void ShardSidecar::async_run(std::function<void(const boost::system::error_code&)> on_finish) {
  socket_.await_client();
  check_reading();
  shards_.async_run([this, on_finish = std::move(on_finish)](const boost::system::error_code& error) {
    socket_.close();
    reading_check_.cancel();
    on_finish(error);
  });
}

void ShardSidecar::update_membership() {
  socket_.client() != nullptr && !client_withdrew_ && !client_is_deaf_ ? shards_.rejoin() : shards_.withdraw();
}

// The member

void ShardSidecar::on_started(Shard shard, const Term& term) {
  auto guard = term.keep();
  if (socket_.client() == nullptr || !guard) {
    return;  // The member is about to withdraw, or the term has run out.
  }
  Loan& loan = loans_[shard];
  loan.term = term;
  loan.guard = std::move(guard);
  socket_.send_deadline(with_token({{"event", "started_shard"}, {"shard", shard}}, term.token()), term);
  loan.on_drain.emplace(term.stop_token(), [this, shard, &loan] {
    if (loan.guard && loan.term.valid()) {
      socket_.send(with_token({{"event", "stopping"}, {"shard", shard}}, loan.term.token()));
    }
  });
}

void ShardSidecar::on_stopped(Shard shard, const Json& event) {
  if (const auto loan = loans_.find(shard); loan != loans_.end()) {
    socket_.send(event);
    loan->second.on_drain.reset();
    if (!loan->second.guard) {
      loans_.erase(loan);
    }
  }
}

void ShardSidecar::on_extended() {
  // All terms that are valid have the session's deadline.
  const auto valid = std::ranges::find_if(loans_, [](const auto& each) { return each.second.term.valid(); });
  if (valid != loans_.end()) {
    socket_.send_deadline({{"event", "extended"}}, valid->second.term);
  }
}

// The client

void ShardSidecar::on_message(Json& message) {
  const Json request = message["request"];
  if (request == "withdraw" || request == "rejoin") {
    client_withdrew_ = request == "withdraw";
    update_membership();
  } else if (request == "owner") {
    answer_owner(message["key"]);
  } else if (request == "drained") {
    const Json shard = message["shard"];
    on_drained(shard, message["token"]);
  } else {
    socket_.report_bad_line("holds no request that is known");
  }
}

void ShardSidecar::on_drained(const Json& shard, const Json& token) {
  const bool is_shard = shard.is_number_unsigned() && shard <= std::numeric_limits<Shard>::max();
  const auto found = is_shard ? loans_.find(shard.get<Shard>()) : loans_.end();
  if (found == loans_.end() || !is_token(token, found->second.term.token())) {
    socket_.report_bad_line("does not have the shard and the exact token of a term that is still to drain");
    return;
  }
  Loan& loan = found->second;
  if (loan.guard && !loan.term.stop_token().stop_requested()) {
    shards_.give_up(found->first);
  }
  loan.guard.reset();
  if (!loan.on_drain) {
    loans_.erase(found);
  }
}

void ShardSidecar::answer_owner(const Json& key) {
  if (!key.is_string()) {
    socket_.report_bad_line("has no key that is a string");
  } else if (socket_.client()->unsent_lines() > most_unsent_) {
    socket_.report_bad_line("asks for an owner while too many answers are unread");
  } else {
    const Shard shard = shards_.shard_for(key.get<std::string>());
    const auto owner = shards_.owner(shard);
    socket_.send({{"event", "owner"},
                  {"key", key},
                  {"shard", shard},
                  {"identity", owner ? Json(owner->identity) : Json()},
                  {"value", owner ? Json(owner->value) : Json()}});
  }
}

void ShardSidecar::on_closed() {
  const std::size_t earlier = abandoned_.size();
  for (auto& [shard, loan] : std::exchange(loans_, {})) {
    if (loan.guard && !loan.term.stop_token().stop_requested()) {
      shards_.give_up(shard);  // So that a client which keeps dying waits longer each time.
    }
    if (loan.guard && !release_on_close_) {
      abandoned_.push_back(std::move(loan.guard));
    }
  }
  client_withdrew_ = client_is_deaf_ = false;
  update_membership();
  if (abandoned_.size() > earlier) {
    socket_.await_last_deadline([this] { abandoned_.clear(); });
  }
}

void ShardSidecar::check_reading() {
  const bool is_deaf = socket_.client() != nullptr && socket_.client()->unread_for() >= timings_.lease_duration;
  if (std::exchange(client_is_deaf_, is_deaf) != is_deaf) {
    if (is_deaf) {
      detail::log(logger_, LogLevel::warning,
                  "the client has left a line unread for " + format_duration(timings_.lease_duration) +
                      ", so its shards go to other members. It must read the socket while it works.");
      for (const auto& [shard, loan] : loans_) {
        loan.term.arm_watchdog({});
      }
    }
    update_membership();
  }
  reading_check_.expires_after(timings_.retry_period);
  reading_check_.async_wait([this](const boost::system::error_code&) {
    if (socket_.is_open()) {
      check_reading();
    }
  });
}

}  // namespace leasehold::cli
