#include "stores/kubernetes/config/plugin_credentials.hpp"

#include <leasehold/core/text.hpp>

#include "stores/kubernetes/config/exec_protocol.hpp"
#include "support/descriptor.hpp"
#include "support/logging.hpp"
#include "support/strings.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace leasehold::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_output_bytes = std::size_t{1} << 20U;
constexpr std::chrono::milliseconds shortest_pause = 100ms;
constexpr std::chrono::milliseconds longest_pause = 5s;
/// Plugins that cache hand out the same credential until just before it expires.
constexpr std::chrono::microseconds soonest_refresh = 1s;
constexpr std::chrono::microseconds latest_refresh = 24h;

std::string explain_end(const ChildResult& result, const ExecPlugin& plugin) {
  const auto number = std::to_string(result.number);
  switch (result.end) {
    case ChildResult::End::not_started:
      if (result.number == ENOENT) {
        return "was not found. Install it, or give its whole path." +
               (plugin.install_hint.empty() ? "" : " Its hint: " + quote(trim(plugin.install_hint), 1000) + ".");
      }
      return "could not be started (" + std::generic_category().message(result.number) + "). " +
             cure_for(result.number, "Check that it is a program that this user may run.");
    case ChildResult::End::in_working_folder:
      return "was found only through an empty or relative entry of PATH, so it is not run. Give its whole path.";
    case ChildResult::End::exited: return "exited with code " + number + ". Run it by hand; you may need to log in.";
    case ChildResult::End::signalled: return "was killed by signal " + number + ". Run it by hand to see why.";
    case ChildResult::End::timed_out:
      return "was killed after " + format_duration(plugin.timeout) + ". If it waits for a person, log in first.";
    case ChildResult::End::said_too_much: break;
  }
  return "printed over the limit of 1 MiB. Check its arguments.";
}

}  // namespace

PluginCredentials::PluginCredentials(Executor executor, const Config& config, const ExecPlugin& plugin,
                                     const StoredCredentials& stored, const Logger& logger)
    : executor_{std::move(executor)}, config_{config}, plugin_{plugin}, stored_{stored}, logger_{logger} {
  if (plugin.interactive == ExecPlugin::Interactive::always && ::isatty(STDIN_FILENO) == 0) {
    throw Error{Errc::invalid_config, config.origin +
                                          ": exec.interactiveMode is Always, but standard input is not a terminal. "
                                          "Use a way to log in that needs no person, with Never or IfAvailable."};
  }
}

Operation PluginCredentials::await(std::chrono::nanoseconds timeout, Handler handler) {
  const auto id = ++last_waiter_;
  waiters_[id] = {std::move(handler), after(executor_, timeout, [this, id] {
                    answer(id,
                           last_failure_.value_or(failure("has not answered yet. It may be waiting for a person.")));
                  })};
  schedule();
  return Operation{[this, id] {
    if (waiters_.erase(id) > 0) {
      schedule();
    }
  }};
}

void PluginCredentials::judged(std::uint64_t run, bool accepted) {
  if (run != runs_) {
    return;
  }
  if (!accepted) {
    wanted_at_ = {};
    schedule();
  } else if (!last_failure_) {
    pause_ = shortest_pause;
  }
}

Operation PluginCredentials::keep_fresh() {
  ++keepers_;
  schedule();
  return Operation{[this] {
    --keepers_;
    schedule();
  }};
}

void PluginCredentials::schedule() {
  timer_ = {};
  if (keepers_ == 0 && waiters_.empty()) {
    child_ = {};
  } else if (!child_ && wanted_at_ != Time::max()) {
    const auto due = std::max(wanted_at_, last_ended_ + pause_);
    timer_ = after(executor_, due - std::chrono::steady_clock::now(), [this] { run(); });
  }
}

void PluginCredentials::run() {
  const bool interactive = plugin_.interactive != ExecPlugin::Interactive::never && ::isatty(STDIN_FILENO) == 1;
  ChildCommand command{{plugin_.command}, plugin_.environment, interactive, plugin_.timeout, most_output_bytes};
  command.words.insert(command.words.end(), plugin_.arguments.begin(), plugin_.arguments.end());
  command.environment.emplace_back("KUBERNETES_EXEC_INFO",
                                   encode_exec_info(config_, plugin_, stored_.roots(), interactive));
  child_ = run_child(executor_, std::move(command), [this](const ChildResult& result) { on_result(result); });
}

void PluginCredentials::on_result(const ChildResult& result) {
  child_ = {};
  last_ended_ = std::chrono::steady_clock::now();
  pause_ = std::clamp(pause_ * 2, shortest_pause, longest_pause);
  try {
    adopt(result);
    last_failure_.reset();
  } catch (const Error& error) {
    const auto previous = std::exchange(last_failure_, failure(error.what()));
    const auto diagnostic = failure(error.what()).diagnostic;
    // With no credential yet, the requests that fail tell of it.
    if (has_credential() && (!previous || previous->diagnostic != diagnostic)) {
      log(logger_, LogLevel::warning, diagnostic + " Meanwhile its last credential stays in use.");
    }
  }
  // Each in a turn of its own, since a handler may destroy this.
  for (auto& [key, waiter] : waiters_) {
    waiter.timeout = after(executor_, {}, [this, id = key, outcome = last_failure_] { answer(id, outcome); });
  }
  schedule();
}

void PluginCredentials::adopt(const ChildResult& result) {
  if (result.end != ChildResult::End::exited || result.number != 0) {
    throw Error{Errc::credentials_unavailable, explain_end(result, plugin_)};
  }
  auto decoded = decode_exec_credential(result.output, plugin_.api_version);
  credential_ = std::move(decoded.credential);
  ++runs_;
  wanted_at_ = Time::max();
  if (decoded.expires) {
    const auto left =
        *decoded.expires - std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
    // A credential that is born expired would otherwise be fetched every second for ever.
    const std::chrono::microseconds wait = left.count() > 0 ? left / 3 * 2 : longest_pause;
    wanted_at_ = last_ended_ + std::clamp(wait, soonest_refresh, latest_refresh);
  }
}

void PluginCredentials::answer(std::uint64_t waiter, std::optional<core::Failure> failure) {
  const Handler handler = std::move(waiters_.extract(waiter).mapped().handler);
  schedule();
  handler(std::move(failure));
}

core::Failure PluginCredentials::failure(const std::string& what) const {
  return {.code = Errc::credentials_unavailable,
          .diagnostic = config_.origin + ": the exec plugin " + quote(plugin_.command) + " " + what,
          .maybe_applied = false};
}

}  // namespace leasehold::detail
