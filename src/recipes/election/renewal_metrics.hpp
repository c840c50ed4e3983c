#pragma once

// The metrics of whatever renews a Lease: an elector, or the session of a member of a group.

#include <leasehold/core/text.hpp>
#include <leasehold/status.hpp>

#include "runtime/exposition.hpp"

#include <chrono>
#include <string>

namespace leasehold::detail::prometheus {

inline std::string in_seconds(std::chrono::nanoseconds time) {
  return decimal(static_cast<std::uint64_t>(time.count()), 1'000'000'000);
}

template <class Subject>
void write_histogram(Exposition<Subject>& out, const RenewalTimes& times) {
  for (std::size_t index = 0; index < times.within.size(); ++index) {
    out.sample(std::to_string(times.within.at(index)), label("le", in_seconds(RenewalTimes::bounds.at(index))),
               "_bucket");
  }
  out.sample(std::to_string(times.count), label("le", "+Inf"), "_bucket");
  out.sample(in_seconds(times.total), {}, "_sum");
  out.sample(std::to_string(times.count), {}, "_count");
}

/// Subjects with no ride-out have no such samples.
template <class Subject>
void write_ride_out(Exposition<Subject>& out, const std::string& prefix) {
  const auto family = [&](const char* name, const char* type, const char* help, const auto& read) {
    out.family(prefix + name, type, help, [&](const Subject& each) {
      if (each.ride_out) {
        out.sample(std::to_string(read(*each.ride_out)));
      }
    });
  };
  family("_deputies", "gauge", "The deputies that this replica has as the holder.",
         [](const RideOutStatus& status) { return status.deputies.size(); });
  family("_on_promises", "gauge", "1 while the term lasts only on the promises of deputies.",
         [](const RideOutStatus& status) { return status.on_promises ? 1 : 0; });
  family("_rides_total", "counter", "Times that a term has begun to last only on promises.",
         [](const RideOutStatus& status) { return status.rides; });
}

/// Each subject has a `margin` and a `ride_out`, and `counters_of` gives its Counters.
template <class Subject>
void write_renewals(Exposition<Subject>& out, const std::string& prefix, const auto& counters_of) {
  out.family(prefix + "_renewal_margin_ratio", "gauge",
             "The part of the time that a renewal may be late which is unused.",
             [&](const Subject& each) { out.sample(decimal(static_cast<std::uint64_t>(each.margin * 1000), 1000)); });
  out.family(prefix + "_renewal_margin_warnings_total", "counter",
             "Times that renewals have used half of their margin.",
             [&](const Subject& each) { out.sample(std::to_string(counters_of(each).margin_warnings)); });
  out.family(prefix + "_renewal_duration_seconds", "histogram", "How long successful renewals took.",
             [&](const Subject& each) { write_histogram(out, counters_of(each).renewals); });
  out.family(prefix + "_errors_total", "counter", "Requests that failed, by kind.", [&](const Subject& each) {
    for (const auto& [code, count] : counters_of(each).errors) {
      out.sample(std::to_string(count), label("kind", to_string(code)));
    }
  });
  write_ride_out(out, prefix);
}

}  // namespace leasehold::detail::prometheus
