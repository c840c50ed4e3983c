#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>
#include <leasehold/version.hpp>

#include "commands.hpp"

#include <CLI/CLI.hpp>

#include <csignal>
#include <iostream>
#include <map>

namespace leasehold::cli {
namespace {

void add_duration(CLI::App& command, const std::string& flag, std::chrono::nanoseconds& target,
                  const std::string& help) {
  const auto store = [flag, &target](const std::string& text) {
    const auto duration = parse_duration(text);
    if (!duration) {
      throw CLI::ValidationError{flag, quote(text) + " is not a duration. Give it a unit, as in 500ms, 15s or 1m30s."};
    }
    target = *duration;
  };
  command.add_option_function<std::string>(flag, store, help)
      ->type_name("DURATION")
      ->default_str(format_duration(target));
}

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

void add_common(CLI::App& command, CommonFlags& flags) {
  command
      .add_option_function<std::string>(
          "--kubeconfig", [&flags](const std::string& path) { flags.source.kubeconfig = path; },
          "Default: KUBECONFIG, ~/.kube/config, or the pod's service account")
      ->type_name("FILE");
  command.add_option("--context", flags.source.context, "Default: the kubeconfig's current context")->type_name("NAME");
  command.add_option("-n,--namespace", flags.source.namespace_name, "Default: the context's, or the pod's")
      ->type_name("NAME");
  add_choice(command, "-o,--output", flags.output, {{"text", Output::text}, {"json", Output::json}},
             "What to print on standard output");
  add_choice(command, "--log-level", flags.logger.level,
             {{"debug", LogLevel::debug},
              {"info", LogLevel::info},
              {"warning", LogLevel::warning},
              {"error", LogLevel::error},
              {"off", LogLevel::off}},
             "What to log on standard error");
}

void add_election(CLI::App& command, ElectFlags& flags) {
  Timings& timings = flags.options.timings;
  command.add_option("--name", flags.name, "The Lease, which is created if it is missing")
      ->type_name("NAME")
      ->required();
  command.add_option("--id", flags.options.identity, "This replica's name. Default: the host's, and a random suffix")
      ->type_name("NAME");
  add_duration(command, "--lease-duration", timings.lease_duration, "How long followers wait for a silent leader");
  add_duration(command, "--renew-deadline", timings.renew_deadline, "How long a leader leads on without a renewal");
  add_duration(command, "--retry-period", timings.retry_period, "How often the leader renews");
  command.add_option("--priority", flags.options.priority, "The leader makes way for a higher one")
      ->type_name("N")
      ->default_str("0");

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

Exit run(int count, char** words) {
  CommonFlags common;
  ElectFlags election;
  StepDownFlags hand_over;
  DiagnosisOptions diagnosis;

  CLI::App app{"Leader election on Kubernetes Leases.", "leasehold"};
  app.set_version_flag("--version", "leasehold " LEASEHOLD_VERSION);
  app.require_subcommand(0, 1);
  app.option_defaults()->take_last();
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return "leasehold: " + std::string{error.what()} + "\nSee --help for the usage.\n";
  });

  auto* elect_command = app.add_subcommand("elect", "Campaign until SIGTERM or SIGINT, then release the Lease");
  add_election(*elect_command, election);
  add_common(*elect_command, common);

  auto* step_down_command = app.add_subcommand("step-down", "Ask the leader to hand over, and report who leads next");
  step_down_command->add_option("--name", hand_over.name, "The Lease")->type_name("NAME")->required();
  step_down_command->add_option("--to", hand_over.heir, "The replica that is to lead. Default: any other")
      ->type_name("ID");
  add_duration(*step_down_command, "--timeout", hand_over.timeout, "How long to wait for the next leader");
  add_common(*step_down_command, common);

  auto* doctor_command =
      app.add_subcommand("doctor", "Check the connection, credentials, permissions and API versions");
  doctor_command->add_option("--name", diagnosis.lease_name, "The Lease to check permissions for. Default: any")
      ->type_name("NAME");
  doctor_command->add_flag("--coordinated", diagnosis.coordinated, "Also check what a coordinated election needs");
  add_duration(*doctor_command, "--request-timeout", diagnosis.timeout, "How long to wait for each answer");
  add_common(*doctor_command, common);

  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::done : Exit::bad_usage;
  }
  if (elect_command->parsed()) {
    return elect(common, election);
  }
  if (step_down_command->parsed()) {
    return step_down(common, hand_over);
  }
  if (doctor_command->parsed()) {
    return doctor(common, diagnosis);
  }
  std::cerr << app.help();
  return Exit::bad_usage;
}

}  // namespace
}  // namespace leasehold::cli

int main(int count, char** words) {
  using leasehold::Errc;
  using leasehold::cli::Exit;

  // A reader that goes away must not kill a leader before it has released.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  try {
    return static_cast<int>(leasehold::cli::run(count, words));
  } catch (const leasehold::Error& error) {
    std::cerr << "leasehold: " << error.what() << '\n';
    const bool bad_usage = error.code() == Errc::invalid_options || error.code() == Errc::invalid_name;
    return static_cast<int>(bad_usage ? Exit::bad_usage : Exit::failed);
  } catch (const std::exception& error) {
    std::cerr << "leasehold: " << error.what() << '\n';
    return static_cast<int>(Exit::failed);
  }
}
