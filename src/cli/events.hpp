#pragma once

#include <leasehold/core/actions.hpp>

#include "flags.hpp"

#include <cstdint>
#include <string>

namespace leasehold::cli {

/// Prints one flushed line per event on standard output. Each member returns false if that has failed.
class EventPrinter {
 public:
  EventPrinter(Output output, std::string identity) : output_{output}, identity_{std::move(identity)} {}

  [[nodiscard]] bool new_leader(const std::string& leader) const;
  [[nodiscard]] bool started_leading(std::uint64_t token) const;
  [[nodiscard]] bool stopped_leading(StopReason reason) const;

 private:
  Output output_;
  std::string identity_;
};

}  // namespace leasehold::cli
