#include <leasehold/shards.hpp>

#include "common/commands.hpp"
#include "common/listener.hpp"
#include "common/ride_flags.hpp"
#include "common/session.hpp"
#include "common/stores.hpp"
#include "common/usage.hpp"
#include "sidecar/shard_sidecar.hpp"

#include <optional>
#include <vector>

namespace leasehold::cli {
namespace {

/// A member that prints its events, and with --socket passes them on.
class ShardsCommand {
 public:
  ShardsCommand(Session& session, const CommonFlags& common, const ShardsFlags& flags, const ShardOptions& options)
      : events_{session.events()},
        shards_{chosen_store(common).open({session.io().get_executor(), common.logger}),
                flags.group,
                options,
                {std::bind_front(&ShardsCommand::on_started, this), std::bind_front(&ShardsCommand::on_stopped, this),
                 [this] { sidecar_ ? sidecar_->on_extended() : void(); }}},
        tokens_(options.count) {
    if (flags.socket) {
      sidecar_.emplace(session.io(), common, flags, shards_);
    }
  }

  void start_in(Session& session) { sidecar_ ? session.start(*sidecar_) : session.start(shards_); }
  [[nodiscard]] ShardsStatus status() const { return shards_.status(); }

 private:
  void on_started(Shard shard, const Term& term) {
    tokens_[shard] = term.token();
    if (sidecar_) {
      sidecar_->on_started(shard, term);
    }
    events_.print(with_token({{"event", "started_shard"}, {"shard", shard}}, term.token()),
                  "started shard " + std::to_string(shard) + ", with token " + std::to_string(term.token()));
  }

  void on_stopped(Shard shard, StopReason reason) {
    Json event =
        with_token({{"event", "stopped_shard"}, {"shard", shard}, {"reason", to_string(reason)}}, tokens_[shard]);
    if (const auto now = is_by_choice(reason) ? ShardsStatus{} : status();
        !now.in_session && now.last_session_end && now.last_session_end->reason == reason) {
      event["cause"] = to_string(now.last_session_end->cause);
    }
    if (sidecar_) {
      sidecar_->on_stopped(shard, event);
    }
    events_.print(std::move(event), "stopped shard " + std::to_string(shard) + ": " + std::string{to_string(reason)});
  }

  EventPrinter& events_;
  Shards shards_;
  /// By shard: that of its last term.
  std::vector<std::uint64_t> tokens_;
  std::optional<ShardSidecar> sidecar_;
};

Answer answer_for_group(std::string_view path, const ShardsStatus& status) {
  if (path == "/metrics") {
    return {200, to_prometheus(status), "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (path == "/healthz") {
    return status.healthy() ? Answer{200, "ok\n"} : Answer{503, status.group + ": " + status.stuck + "\n"};
  }
  return {404, "Try /metrics or /healthz.\n"};
}

}  // namespace

Exit execute(const CommonFlags& common, const ShardsFlags& flags) {
  check_name(common, flags.group);
  check_timings(flags.options.timings);
  const auto address = flags.listen ? std::optional{ListenAddress::parse(*flags.listen)} : std::nullopt;
  ShardOptions options = flags.options;
  options.logger = common.logger;
  if (flags.socket) {
    check_sidecar(*flags.socket, flags.witness_directory.has_value());
    options.start_withdrawn = true;
  }
  if (flags.witness_directory) {
    options.witness_directory = WitnessDirectory{*flags.witness_directory};
  }

  Session session{common.output, options.timings.lease_duration};
  options.ride_out = ride_out_from(flags.ride, options.timings, [&](const auto&, Json event, const auto& sentence) {
    session.events().print(std::move(event), sentence);
  });
  ShardsCommand shards{session, common, flags, options};
  std::optional<Listener> listener;
  if (address) {
    listener.emplace(*address, [&shards](std::string_view path) { return answer_for_group(path, shards.status()); });
  }
  shards.start_in(session);
  return session.run();
}

}  // namespace leasehold::cli
