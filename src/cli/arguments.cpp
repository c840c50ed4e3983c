#include <leasehold/core/text.hpp>
#include <leasehold/version.hpp>

#include "common/flags.hpp"
#include "common/output.hpp"
#include "common/usage.hpp"
#include "run/signals.hpp"
#include "support/strings.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <span>
#include <sstream>

namespace leasehold::cli {
namespace {

/// `Target` is a duration, or an optional one.
template <class Target>
void add_duration(CLI::App& command, const std::string& flag, Target& target, const std::string& help) {
  const auto store = [flag, &target](const std::string& text) {
    const auto duration = parse_duration(text);
    if (!duration) {
      throw CLI::ValidationError{flag, quote(text) + " is not a duration. Give it a unit, as in 500ms, 15s or 1m30s."};
    }
    target = *duration;
  };
  const std::optional<std::chrono::nanoseconds> initial = target;
  command.add_option_function<std::string>(flag, store, help)
      ->type_name("DURATION")
      ->default_str(initial ? format_duration(*initial) : "");
}

/// In decimal, where CLI11 would read 010 as 8, and nothing as 0.
template <class Integer>
Integer parse_number(const std::string& flag, const std::string& text) {
  const auto number = detail::parse_integer<Integer>(std::string_view{text}.substr(text.starts_with('+') ? 1 : 0));
  if (!number) {
    throw CLI::ValidationError{flag, quote(text) + " is not a decimal number from 0 to " +
                                         std::to_string(std::numeric_limits<Integer>::max()) + "."};
  }
  return *number;
}

template <class Integer>
CLI::Option* add_number(CLI::App& command, const std::string& flag, Integer& target, const std::string& help) {
  const auto store = [flag, &target](const std::string& text) { target = parse_number<Integer>(flag, text); };
  return command.add_option_function<std::string>(flag, store, help)->type_name("N");
}

template <class Integer>
void add_optional_number(CLI::App& command, const std::string& flag, std::optional<Integer>& target,
                         const std::string& help) {
  const auto store = [flag, &target](const std::string& text) { target = parse_number<Integer>(flag, text); };
  command.add_option_function<std::string>(flag, store, help)->type_name("N");
}

/// `Enum` may be an optional one.
template <class Enum>
void add_choice(CLI::App& command, const std::string& flag, Enum& target,
                const std::vector<std::pair<std::string, Enum>>& choices, const std::string& help) {
  std::string names;
  std::string initial;
  for (const auto& [name, value] : choices) {
    names += (names.empty() ? "" : "|") + name;
    initial = value == target ? name : initial;
  }
  const auto store = [flag, &target, choices, names](const std::string& text) {
    const auto found = std::ranges::find(choices, text, &std::pair<std::string, Enum>::first);
    if (found == choices.end()) {
      throw CLI::ValidationError{flag, quote(text) + " is not one of " + names + "."};
    }
    target = found->second;
  };
  command.add_option_function<std::string>(flag, store, help)->type_name(names)->default_str(initial);
}

/// The heading in --help of the flags that are added next.
void begin_group(CLI::App& command, const std::string& heading) { command.option_defaults()->group(heading); }

CLI::Option* add_text(CLI::App& command, const std::string& flag, std::optional<std::string>& target,
                      const std::string& help) {
  return command.add_option_function<std::string>(flag, [&target](const std::string& text) { target = text; }, help);
}

void add_common(CLI::App& command, CommonFlags& flags) {
  begin_group(command, "Store");
  add_choice(command, "--backend", flags.backend,
             {{"kubernetes", Backend::kubernetes}, {"nomad", Backend::nomad}, {"file", Backend::file}},
             "Where the Leases are kept. Nomad is found by its own environment variables");
  add_text(command, "--directory", flags.directory, "With --backend file: a directory on this machine")
      ->type_name("DIR");
  command
      .add_option_function<std::string>(
          "--kubeconfig", [&flags](const std::string& path) { flags.source.kubeconfig = path; },
          "Default: KUBECONFIG, ~/.kube/config, or the pod's service account")
      ->type_name("FILE");
  command.add_option("--context", flags.source.context, "Default: the kubeconfig's current context")->type_name("NAME");
  command
      .add_option("-n,--namespace", flags.source.namespace_name,
                  "Default: the context's, the pod's, or NOMAD_NAMESPACE")
      ->type_name("NAME");
  begin_group(command, "Output");
  add_choice(command, "-o,--output", flags.output, {{"text", Output::text}, {"json", Output::json}},
             "What to print on standard output");
  add_choice(command, "--log-format", flags.log_format, {{"text", Output::text}, {"json", Output::json}},
             "How to log on standard error");
  add_choice(command, "--log-level", flags.logger.level,
             {{"debug", LogLevel::debug},
              {"info", LogLevel::info},
              {"warning", LogLevel::warning},
              {"error", LogLevel::error},
              {"off", LogLevel::off}},
             "What to log on standard error");
}

void add_identity(CLI::App& command, std::string& identity) {
  command.add_option("--id", identity, "This replica's name. Default: the host's, and a random suffix")
      ->type_name("NAME");
}

void add_timings(CLI::App& command, Timings& timings) {
  begin_group(command, "Timings");
  add_duration(command, "--lease-duration", timings.lease_duration, "How long others wait for a silent holder");
  add_duration(command, "--renew-deadline", timings.renew_deadline, "How long a holder goes on without a renewal");
  add_duration(command, "--retry-period", timings.retry_period, "How often a holder renews");
}

/// After add_timings().
void add_ride_out(CLI::App& command, RideFlags& flags) {
  add_duration(command, "--ride-out", flags.longest,
               "Lead through an outage of the store for up to this long, on the promises of other replicas");
  command
      .add_option("--peer-address", flags.peer_address,
                  "Where they reach this one by UDP. Default: its address towards the store, and any port")
      ->type_name("ADDR[:PORT]")
      ->needs("--ride-out");
}

void add_election(CLI::App& command, ElectFlags& flags, const std::string& name_help) {
  begin_group(command, "Election");
  command.add_option("--name", flags.names, name_help)
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->required();
  add_identity(command, flags.options.identity);
  command.add_option("--value", flags.options.value, "Published while leading, such as an address")->type_name("TEXT");
  add_number(command, "--priority", flags.options.priority, "The leader makes way for a higher one")->default_str("0");
  add_text(command, "--listen", flags.listen, "Serve /metrics, /healthz, /leader and /readyz here")
      ->type_name("ADDR:PORT");
  add_text(command, "--witness-dir", flags.witness_directory,
           "Keep a locked file here, so that a crash is followed by a release")
      ->type_name("DIR");
  add_optional_number(command, "--slots", flags.slots, "Let up to this many replicas lead at a time");
  add_timings(command, flags.options.timings);
  add_ride_out(command, flags.ride);
  begin_group(command, "Only on Kubernetes");
  command.add_flag("--events", flags.record_events, "Record a Kubernetes Event when a term starts or ends");
  command.add_flag("--no-create", flags.never_create, "Wait for a missing Lease, and never create it");

  auto* coordinated =
      command.add_flag("--coordinated", flags.coordinated, "Stand as a LeaseCandidate, and let the API server choose");
  auto* binary =
      command.add_option("--binary-version", flags.candidate.binary_version, "This replica's version, such as 1.2.0");
  coordinated->needs(binary->type_name("VERSION")->needs(coordinated));
  command
      .add_option("--emulation-version", flags.candidate.emulation_version,
                  "The lowest leads. Default: the binary version")
      ->type_name("VERSION")
      ->needs(coordinated);
  command
      .add_flag_callback(
          "--fall-back", [&flags] { flags.options.without_coordination = WithoutCoordination::fall_back; },
          "Hold an ordinary election while the server holds none")
      ->needs(coordinated);
}

void add_socket(CLI::App& command, auto& flags) {
  begin_group(command, "As a sidecar");
  add_text(command, "--socket", flags.socket, "Take part on behalf of the one client of this Unix socket")
      ->type_name("PATH");
  command
      .add_flag("--release-on-close", flags.release_on_close, "Release at once if the client dies: its work dies too")
      ->needs("--socket");
}

void add_flags(CLI::App& command, ElectFlags& flags) {
  add_socket(command, flags);
  add_election(command, flags, "The Lease, which is created if it is missing. Repeat it for more");
}

void add_flags(CLI::App& command, RunFlags& flags) {
  command.footer(
      "The command to run comes last, after --. It finds LEASEHOLD_IDENTITY, LEASEHOLD_LEASE and\nLEASEHOLD_TOKEN in "
      "its environment, with --slots LEASEHOLD_SLOT, and with --every LEASEHOLD_TICK.");
  begin_group(command, "The command");
  add_duration(command, "--grace-period", flags.grace_period, "How long it has to stop, when the term ends by choice");
  command
      .add_option_function<std::string>(
          "--stop-signal", [&flags](const std::string& text) { flags.stop_signal = parse_stop_signal(text); },
          "What asks it to stop. This signal stops leasehold too")
      ->type_name("SIGNAL")
      ->default_str("SIGTERM");
  add_duration(command, "--max-run", flags.max_run, "Stop it after this long, which counts as a failure");
  add_duration(command, "--timeout", flags.timeout,
               "Give up waiting for leadership after this long, unless the holder shows no sign of life");
  command.add_flag("--once", flags.once,
                   "Exit 1 if the term ends first. Other replicas still run the command: see --once-per");
  add_text(command, "--once-per", flags.once_per, "Exit 0 without running it if any replica has finished this key")
      ->type_name("KEY");
  command.add_flag("--no-wait", flags.no_wait, "Exit 75 without running it if another replica is seen to lead");
  begin_group(command, "Schedule");
  add_duration(command, "--every", flags.every, "Stay running, and start it once at each multiple of this, in UTC");
  add_duration(command, "--offset", flags.offset, "How long after each multiple, as 3h for 03:00 with --every 24h");
  add_choice(command, "--missed", flags.missed,
             {{"latest", Missed::latest}, {"all", Missed::all}, {"none", Missed::none}},
             "Which ticks to run, of those that could not start in time");
  for (const char* flag : {"--offset", "--missed"}) {
    command.get_option(flag)->needs("--every");
  }
  add_election(command, flags.election, "The Lease, which is created if it is missing");
}

void add_flags(CLI::App& command, ShardsFlags& flags) {
  begin_group(command, "Shards");
  command.add_option("--name", flags.group, "The group, whose Lease is created if it is missing")
      ->type_name("GROUP")
      ->required();
  add_number(command, "--count", flags.options.count, "How many shards the group has")->required();
  add_identity(command, flags.options.identity);
  command.add_option("--value", flags.options.value, "Published to the others, such as an address")->type_name("TEXT");
  add_duration(command, "--rebalance-after", flags.options.rebalance_after,
               "How long a newcomer waits to take shards from live owners. Default: the lease duration");
  add_text(command, "--listen", flags.listen, "Serve /metrics and /healthz here")->type_name("ADDR:PORT");
  add_text(command, "--witness-dir", flags.witness_directory,
           "Keep a locked file here, so that a crash moves the shards at once")
      ->type_name("DIR");
  add_socket(command, flags);
  add_timings(command, flags.options.timings);
  add_ride_out(command, flags.ride);
}

void add_flags(CLI::App& command, DrainFlags& flags) {
  command.add_option("--name", flags.group, "The group")->type_name("GROUP")->required();
  command.add_option("--member", flags.member, "Its identity, as status shows it")->type_name("ID")->required();
  command.add_flag("--undo", flags.undoes, "Let it join again");
  add_duration(command, "--timeout", flags.timeout, "How long to wait until it owns nothing");
}

void add_flags(CLI::App& command, Choice& choice) {
  auto* name =
      command.add_option("--name", choice.name, "One recipe. Default: all in the namespace")->type_name("NAME");
  command.add_option("-l,--selector", choice.selector, "Only the Leases with these labels")
      ->type_name("K=V")
      ->excludes(name);
}

void add_flags(CLI::App& command, StatusFlags& flags) {
  add_flags(command, flags.choice);
  command.add_flag("-A,--all-namespaces", flags.all_namespaces, "Look in every namespace");
  command.add_flag("--check", flags.checks, "Exit 1 if anything that is shown is degraded or down");
  add_duration(command, "--request-timeout", flags.timeout, "How long to wait for each answer");
}

void add_flags(CLI::App& command, DeleteFlags& flags) {
  command.add_option("--name", flags.name, "The recipe, as status shows it")->type_name("NAME")->required();
  add_text(command, "--key", flags.key, "Delete nothing, but let this key of a job run again")->type_name("KEY");
  add_duration(command, "--timeout", flags.timeout, "The longest to watch a holder for a sign of life");
  command.add_flag("--force", flags.forces, "Do not watch. If a holder is alive, that can make two leaders");
}

void add_flags(CLI::App& command, WatchFlags& flags) { add_flags(command, flags.choice); }

void add_flags(CLI::App& command, MembersFlags& flags) {
  command.add_option("-l,--selector", flags.selector, "The labels of the group's Leases")->type_name("K=V")->required();
  command.add_flag("--join", flags.joins, "Keep a heartbeat with those labels too");
  add_identity(command, flags.identity);
  add_duration(command, "--collect-after", flags.collect_after, "Delete heartbeats that expired this long ago");
  add_timings(command, flags.timings);
}

void add_flags(CLI::App& command, StepDownFlags& flags) {
  command.add_option("--name", flags.name, "The Lease")->type_name("NAME")->required();
  command.add_option("--to", flags.heir, "The replica that is to lead. Default: any other")->type_name("ID");
  add_duration(command, "--timeout", flags.timeout, "How long to wait for the next leader");
}

void add_flags(CLI::App& command, WitnessFlags& flags) {
  command.add_option("--witness-dir", flags.directory, "The same as the electors', on this machine")
      ->type_name("DIR")
      ->required();
}

void add_flags(CLI::App& command, DoctorFlags& flags) {
  DiagnosisOptions& options = flags.options;
  command.add_option("--name", options.lease_name, "The recipe to check. Default: permissions for any")
      ->type_name("NAME");
  command.add_flag("--coordinated", options.coordinated, "Also check what a coordinated election needs");
  add_choice(command, "--for", flags.recipe,
             {{"election", Recipe::election},
              {"heartbeat", Recipe::heartbeat},
              {"membership", Recipe::membership},
              {"shards", Recipe::shards}},
             "The kind of recipe. Default: that of what is there, or an election");
  add_optional_number(command, "--slots", flags.slots, "Check a semaphore with so many slots");
  add_optional_number(command, "--count", flags.count, "Check a group with so many shards");
  add_duration(command, "--request-timeout", options.timeout, "How long to wait for each answer");
  add_timings(command, options.timings);
  add_ride_out(command, flags.ride);
}

template <class Flags>
void add_command(CLI::App& app, Invocation& invocation, const std::string& name, const std::string& help) {
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *app.add_subcommand(name, help);
  add_flags(command, *flags);
  add_common(command, invocation.common);
  command.callback([flags, &invocation] { invocation.flags = std::move(*flags); });
}

Error missing_value(const std::string& flag, bool before_another) {
  return {Errc::invalid_options, flag + " has no value. Give it one, or for an empty one write " + flag + "=" +
                                     (before_another ? ". A value that looks like a flag needs the = too." : "")};
}

/// A variable that is empty leaves `--flag=` or a bare `--flag`, and CLI11 would take the next flag for its value.
std::vector<std::string> with_values_apart(const CLI::App& command, std::span<char*> words) {
  const auto option_in = [&](std::string_view word) {
    return word.starts_with('-') ? command.get_option_no_throw(std::string{word.substr(0, word.find('='))}) : nullptr;
  };
  std::vector<std::string> apart;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string word = words[at];
    const auto* option = option_in(word);
    const auto equals = word.find('=');
    if (option == nullptr || option->get_items_expected_max() == 0) {
      apart.push_back(word);
    } else if (equals != std::string::npos) {
      apart.insert(apart.end(), {word.substr(0, equals), word.substr(equals + 1)});
    } else if (at + 1 < words.size() && option_in(words[at + 1]) == nullptr) {
      apart.insert(apart.end(), {word, words[++at]});
    } else {
      throw missing_value(word, at + 1 < words.size());
    }
  }
  return apart;
}

}  // namespace

std::variant<Invocation, Exit> parse_arguments(std::span<char*> all) {
  const auto count = all.size();
  const bool runs = count > 1 && all[1] == std::string_view{"run"};
  Invocation invocation{{.logger = {.hook = log_entry}}};
  CLI::App app{"Leader election on Kubernetes Leases, Nomad Variables or local files.", "leasehold"};
  app.set_version_flag("--version", "leasehold " LEASEHOLD_VERSION);
  app.require_subcommand(0, 1);
  app.option_defaults()->take_last();
  app.failure_message([runs](const CLI::App*, const CLI::Error& error) {
    const bool stray_command = runs && dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr;
    return "leasehold: " + std::string{error.what()} + (stray_command ? "\nPut -- before the command to run." : "") +
           "\nSee --help for the usage.\n";
  });
  add_command<ElectFlags>(app, invocation, "elect", "Campaign until SIGTERM or SIGINT, then release the Lease");
  add_command<RunFlags>(app, invocation, "run", "Run a command only while leading");
  add_command<WitnessFlags>(app, invocation, "witness", "Release a Lease as soon as its holder's process dies");
  add_command<ShardsFlags>(app, invocation, "shards", "Own a share of a group's shards until SIGTERM or SIGINT");
  add_command<DrainFlags>(app, invocation, "drain", "Move a member's shards to the others, and keep it out");
  add_command<StatusFlags>(app, invocation, "status", "Show each recipe, and whether it is being served");
  add_command<WatchFlags>(app, invocation, "watch", "Print terms as they start and end, and shards as they move");
  add_command<DeleteFlags>(app, invocation, "delete", "Remove a recipe that nobody holds, or one key of a job");
  add_command<StepDownFlags>(app, invocation, "step-down", "Ask the leader to hand over, and report who leads next");
  add_command<MembersFlags>(app, invocation, "members", "List the live heartbeats of a group as they change");
  add_command<DoctorFlags>(app, invocation, "doctor",
                           "Check the connection, credentials, permissions and API versions");

  const auto named = app.get_subcommands([&](const CLI::App* each) { return count > 1 && each->get_name() == all[1]; });
  if (count > 1 && *all[1] != '-' && named.empty()) {
    throw Error{Errc::invalid_options, "there is no command " + quote(all[1]) + ". Run leasehold --help for the list."};
  }

  // What follows -- is cut off here, so that no word of it is ever taken for a flag or a list.
  const auto own_end = runs ? std::ranges::find(all, std::string_view{"--"}) : all.end();
  try {
    auto words = with_values_apart(named.empty() ? app : *named.front(), {all.begin() + (count > 0 ? 1 : 0), own_end});
    std::ranges::reverse(words);  // As CLI11 wants them.
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    std::ostringstream help;
    std::ostringstream complaint;
    if (app.exit(error, help, complaint) != 0) {
      print_on_stderr(complaint.str());
      return Exit::bad_usage;
    }
    print(help.str());
    return Exit::done;
  }
  if (app.get_subcommands().empty()) {
    print_on_stderr(app.help());
    return Exit::bad_usage;
  }
  if (own_end != all.end()) {
    std::get<RunFlags>(invocation.flags).command.assign(own_end + 1, all.end());
  }
  set_log_format(invocation.common.log_format);
  check_common(invocation.common);
  return invocation;
}

}  // namespace leasehold::cli
