#pragma once

#include <leasehold/core/record.hpp>
#include <leasehold/core/text.hpp>

#include "recipes/deputies/peer_link.hpp"
#include "support/strings.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::core::detail {

/// docs/deputies-protocol.md specifies it.
inline constexpr const char* offers_note = "offers";

/// Enough for two deputies on machines of their own, and a spare.
inline constexpr std::size_t most_offers = 4;

/// A follower's offer to be a deputy (rule 35).
struct Offer {
  std::uint64_t instance = 0;
  Contact contact{};
  /// Rises when it is written again, since a store may answer a write that changes nothing without a quorum.
  std::uint32_t rewrites = 0;
  std::string identity{};
  /// The fields that a later release has added.
  std::string rest{};
};

using Offers = std::vector<Offer>;

/// Lines that cannot be read are passed over.
inline Offers offers_in(const Record& record) {
  using leasehold::detail::parse_integer;
  using leasehold::detail::take_until;
  constexpr std::size_t longest_line = 1024;
  const auto note = record.notes.find(offers_note);
  Offers offers;
  for (std::string_view lines = note == record.notes.end() ? std::string_view{} : note->second;
       !lines.empty() && offers.size() < 2 * most_offers;) {
    auto line = take_until(lines, '\n').substr(0, longest_line);
    const auto instance = parse_integer<std::uint64_t>(take_until(line, '\t'), 16);
    const auto machine = parse_integer<std::uint64_t>(take_until(line, '\t'), 16);
    const auto rewrites = parse_integer<std::uint32_t>(take_until(line, '\t'));
    const std::string address{take_until(line, '\t')};
    const std::string key{take_until(line, '\t')};
    const std::string identity{take_until(line, '\t')};
    if (instance && machine && rewrites && !identity.empty() &&
        std::ranges::count(offers, *instance, &Offer::instance) == 0) {
      offers.push_back({*instance, {address, key, *machine}, *rewrites, identity, std::string{line}});
    }
  }
  return offers;
}

inline void set_offers(Record& record, const Offers& offers) {
  using leasehold::detail::to_hex;
  std::string lines;
  for (const Offer& each : offers) {
    lines += (lines.empty() ? "" : "\n") + to_hex(each.instance) + "\t" + to_hex(each.contact.machine) + "\t" +
             std::to_string(each.rewrites) + "\t" + each.contact.address + "\t" + each.contact.key + "\t" +
             each.identity + (each.rest.empty() ? "" : "\t" + each.rest);
  }
  if (lines.empty()) {
    record.notes.erase(offers_note);
  } else {
    record.notes[offers_note] = lines;
  }
}

template <class Predicate>
void remove_offers_if(Record& record, const Predicate& predicate) {
  if (Offers offers = offers_in(record); std::erase_if(offers, predicate) > 0) {
    set_offers(record, offers);
  }
}

/// Instances, in rising order if we chose them.
using Instances = std::vector<std::uint64_t>;

inline bool is_among(const Instances& instances, std::uint64_t instance) {
  return std::ranges::count(instances, instance) > 0;
}

inline Instances deputies_named_in(const Record& record) {
  return has_live_mark(record) && record.mark->ride_out ? record.mark->ride_out->deputies : Instances{};
}

}  // namespace leasehold::core::detail
