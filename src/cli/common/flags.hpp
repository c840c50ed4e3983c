#pragma once

#include <leasehold/kubernetes/config.hpp>
#include <leasehold/kubernetes/doctor.hpp>
#include <leasehold/kubernetes/lease.hpp>
#include <leasehold/log.hpp>
#include <leasehold/options.hpp>
#include <leasehold/report.hpp>
#include <leasehold/shard_options.hpp>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace leasehold::cli {

enum class Output : std::uint8_t { text, json };
enum class Backend : std::uint8_t { kubernetes, nomad, file };

/// What the process exits with. `run` also passes on its command's code.
enum class Exit : std::uint8_t { done = 0, failed = 1, bad_usage = 2, busy = 75, ran_too_long = 124 };

/// What every command takes.
struct CommonFlags {
  Backend backend = Backend::kubernetes;
  ConfigSource source{};
  std::optional<std::string> directory{};
  Output output = Output::text;
  Output log_format = Output::text;
  Logger logger{};
};

struct RideFlags {
  std::optional<std::chrono::nanoseconds> longest{};
  std::string peer_address{};
};

struct ElectFlags {
  std::vector<std::string> names{};
  Options options{};
  RideFlags ride{};
  bool coordinated = false;
  LeaseCandidate candidate{};
  bool record_events = false;
  bool never_create = false;
  std::optional<std::string> listen{};
  std::optional<std::string> witness_directory{};
  std::optional<std::size_t> slots{};
  /// Only for `elect`.
  std::optional<std::string> socket{};
  bool release_on_close = false;
};

struct RunFlags {
  ElectFlags election{};
  std::vector<std::string> command{};
  std::chrono::nanoseconds grace_period = std::chrono::seconds{15};
  int stop_signal = SIGTERM;
  std::optional<std::chrono::nanoseconds> timeout{};
  bool once = false;
  std::optional<std::string> once_per{};
  bool no_wait = false;
  std::optional<std::chrono::nanoseconds> max_run{};
  std::optional<std::chrono::nanoseconds> every{};
  std::chrono::nanoseconds offset{};
  Missed missed = Missed::latest;
};

/// Which Leases to show. With neither, all.
struct Choice {
  std::string name{};
  std::string selector{};
};

struct StatusFlags {
  Choice choice{};
  std::chrono::nanoseconds timeout = std::chrono::seconds{10};
  bool all_namespaces = false;
  bool checks = false;
};

struct DeleteFlags {
  std::string name{};
  std::optional<std::string> key{};
  std::chrono::nanoseconds timeout = DeleteOptions{}.timeout;
  bool forces = false;
};

struct WatchFlags {
  Choice choice{};
};

struct MembersFlags {
  std::string selector{};
  bool joins = false;
  std::string identity = default_identity();
  Timings timings{};
  std::optional<std::chrono::nanoseconds> collect_after{};
};

struct StepDownFlags {
  std::string name{};
  std::string heir{};
  std::chrono::nanoseconds timeout = std::chrono::minutes{1};
};

struct WitnessFlags {
  std::string directory{};
};

struct ShardsFlags {
  std::string group{};
  ShardOptions options{};
  RideFlags ride{};
  std::optional<std::string> listen{};
  std::optional<std::string> witness_directory{};
  std::optional<std::string> socket{};
  bool release_on_close = false;
};

struct DrainFlags {
  std::string group{};
  std::string member{};
  bool undoes = false;
  std::chrono::nanoseconds timeout = std::chrono::minutes{1};
};

struct DoctorFlags {
  DiagnosisOptions options{};
  /// By default, that of what is there.
  std::optional<Recipe> recipe{};
  std::optional<std::uint32_t> slots{};
  std::optional<std::uint32_t> count{};
  RideFlags ride{};
};

struct Invocation {
  CommonFlags common{};
  std::variant<ElectFlags, RunFlags, ShardsFlags, DrainFlags, StatusFlags, WatchFlags, MembersFlags, StepDownFlags,
               WitnessFlags, DoctorFlags, DeleteFlags>
      flags{};
};

/// Returns an exit code if it has printed the help, the version or what is wrong.
std::variant<Invocation, Exit> parse_arguments(std::span<char*> words);

}  // namespace leasehold::cli
