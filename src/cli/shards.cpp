#include <leasehold/shards.hpp>

#include "common/commands.hpp"
#include "common/listener.hpp"
#include "common/session.hpp"
#include "common/stores.hpp"
#include "common/usage.hpp"

#include <optional>

namespace leasehold::cli {
namespace {

ShardCallbacks printing_shards(EventPrinter& events) {
  const auto on_started = [&events](Shard shard, const Term& term) {
    events.print(with_token({{"event", "started_shard"}, {"shard", shard}}, term.token()),
                 "started shard " + std::to_string(shard) + ", with token " + std::to_string(term.token()));
  };
  const auto on_stopped = [&events](Shard shard, StopReason reason) {
    events.print({{"event", "stopped_shard"}, {"shard", shard}, {"reason", to_string(reason)}},
                 "stopped shard " + std::to_string(shard) + ": " + std::string{to_string(reason)});
  };
  return {on_started, on_stopped};
}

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
  if (flags.witness_directory) {
    options.witness_directory = WitnessDirectory{*flags.witness_directory};
  }

  Session session{common.output, options.timings.lease_duration};
  Shards shards{chosen_store(common).open({session.io().get_executor(), common.logger}), flags.group, options,
                printing_shards(session.events())};
  std::optional<Listener> listener;
  if (address) {
    listener.emplace(*address, [&shards](std::string_view path) { return answer_for_group(path, shards.status()); });
  }
  session.start(shards);
  return session.run();
}

}  // namespace leasehold::cli
