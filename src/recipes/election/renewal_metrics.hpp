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

/// Each subject has a `margin`, and `counters_of` gives its Counters.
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
}

}  // namespace leasehold::detail::prometheus
