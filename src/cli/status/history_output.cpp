#include "status/history_output.hpp"

#include <leasehold/core/history.hpp>

namespace leasehold::cli {
namespace {

using TermWithGap = std::pair<core::PastTerm, std::optional<std::chrono::nanoseconds>>;

std::vector<TermWithGap> terms_with_gaps(const core::Record& lease) {
  std::vector<TermWithGap> terms;
  auto next_start = lease.spec.holder.empty() ? std::nullopt : lease.spec.acquire_time;
  for (const core::PastTerm& term : core::history_of(lease)) {
    // Clocks that disagree, or an overwrite that kept the acquireTime, leave the gap unknown.
    const bool known = next_start && *next_start >= term.end && *next_start - term.end < std::chrono::years{100};
    terms.emplace_back(term, known ? TermWithGap::second_type{*next_start - term.end} : std::nullopt);
    next_start = term.start;
  }
  return terms;
}

}  // namespace

Json history_json(const core::Record& lease) {
  Json terms = Json::array();
  for (const auto& [term, gap] : terms_with_gaps(lease)) {
    terms.push_back({{"leader", term.identity},
                     {"start", utc_time(term.start)},
                     {"end", utc_time(term.end)},
                     {"ending", to_string(term.ending)},
                     {"gap_ns", gap ? Json(gap->count()) : Json(nullptr)}});
  }
  return terms;
}

std::string history_table(const core::Record& lease) {
  std::vector<Row> rows{{{"EARLIER LEADER", "FROM", "UNTIL", "ENDING", "GAP AFTER"}, Colour::bold}};
  for (const auto& [term, gap] : terms_with_gaps(lease)) {
    rows.push_back({{shown(term.identity), utc_time(term.start), utc_time(term.end),
                     std::string{to_string(term.ending)}, gap ? rounded(*gap) : ""}});
  }
  return rows.size() == 1 ? "" : "\n" + aligned(std::move(rows));
}

}  // namespace leasehold::cli
