// Sends leasehold's log to spdlog.

#include <leasehold/background_elector.hpp>
#include <leasehold/testing/sandbox.hpp>

#include <spdlog/spdlog.h>

#include <array>

int main() try {
  const auto to_spdlog = [](const leasehold::LogEntry& entry) {
    constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
    spdlog::log(levels.at(static_cast<std::size_t>(entry.level)), to_string(entry));
  };
  const leasehold::Options options{.logger = {leasehold::LogLevel::info, to_spdlog}};

  leasehold::testing::Sandbox sandbox;
  const leasehold::BackgroundElector elector{sandbox.lease("billing"), {}, options};
  return elector.wait_for_term() ? 0 : 1;
} catch (const std::exception& error) {
  spdlog::critical(error.what());
  return 1;
}
