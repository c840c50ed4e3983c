#pragma once

#include <leasehold/kubernetes/config.hpp>
#include <leasehold/kubernetes/lease_candidate.hpp>
#include <leasehold/log.hpp>
#include <leasehold/options.hpp>

#include <chrono>
#include <cstdint>
#include <string>

namespace leasehold::cli {

enum class Output : std::uint8_t { text, json };

/// What the process exits with.
enum class Exit : std::uint8_t { done = 0, failed = 1, bad_usage = 2 };

/// What every command takes.
struct CommonFlags {
  ConfigSource source{};
  Output output = Output::text;
  Logger logger{};
};

struct ElectFlags {
  std::string name{};
  Options options{};
  bool coordinated = false;
  LeaseCandidate candidate{};
};

struct StepDownFlags {
  std::string name{};
  std::string heir{};
  std::chrono::nanoseconds timeout = std::chrono::minutes{1};
};

}  // namespace leasehold::cli
