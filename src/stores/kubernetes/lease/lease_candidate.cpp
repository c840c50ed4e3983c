#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>
#include <leasehold/kubernetes/lease_candidate.hpp>

#include "stores/kubernetes/rest/object_names.hpp"
#include "support/strings.hpp"

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

namespace leasehold {
namespace {

/// A semantic version, in a form whose natural order is its precedence.
struct SemanticVersion {
  /// Numbers come before words.
  using Label = std::tuple<bool, std::uint64_t, std::string>;

  std::vector<std::uint64_t> numbers;
  bool is_release = true;
  std::vector<Label> prerelease;

  auto operator<=>(const SemanticVersion&) const = default;
};

bool is_version_label(std::string_view label) {
  return !label.empty() &&
         detail::lower_case(label).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

std::optional<std::uint64_t> version_number(std::string_view text) {
  return text.size() > 1 && text.starts_with('0') ? std::nullopt : detail::parse_integer<std::uint64_t>(text);
}

SemanticVersion parse_version(std::string_view field, std::string_view text) {
  const auto before_build = text.substr(0, text.find('+'));
  const auto numbers = before_build.substr(0, before_build.find('-'));
  bool valid = before_build == text ||
               std::ranges::all_of(detail::split(text.substr(before_build.size() + 1), '.'), is_version_label);

  SemanticVersion version;
  for (const auto part : detail::split(numbers, '.')) {
    valid = valid && version_number(part);
    version.numbers.push_back(version_number(part).value_or(0));
  }
  version.is_release = numbers == before_build;
  if (!version.is_release) {
    for (const auto label : detail::split(before_build.substr(numbers.size() + 1), '.')) {
      const bool is_word = label.find_first_not_of("0123456789") != std::string_view::npos;
      valid = valid && is_version_label(label) && (is_word || version_number(label));
      version.prerelease.emplace_back(is_word, version_number(label).value_or(0), label);
    }
  }
  if (!valid || version.numbers.size() != 3) {
    throw Error{Errc::invalid_options, std::string{field} + " " + quote(text) +
                                           " is not a strict semantic version. Write three numbers, with no v before "
                                           "them and no leading zeros, such as 1.2.0 or 1.2.0-rc.1."};
  }
  return version;
}

}  // namespace

void validate(const LeaseCandidate& candidate) {
  if (!candidate.name.empty()) {
    detail::check_candidate_name(candidate.name);
  }
  if (!candidate.lease_name.empty()) {
    detail::check_lease_name(candidate.lease_name);
  }
  const bool built_in = candidate.strategy == LeaseCandidate::oldest_emulation_version;
  if (!built_in && !detail::is_qualified_name(candidate.strategy)) {
    throw Error{Errc::invalid_options, "the strategy " + quote(candidate.strategy) +
                                           " is unknown. Use OldestEmulationVersion, or a name like example.com/x."};
  }
  const auto binary = parse_version("binary_version", candidate.binary_version);
  const auto emulation =
      candidate.emulation_version.empty() ? binary : parse_version("emulation_version", candidate.emulation_version);
  if (binary < emulation) {
    throw Error{Errc::invalid_options, "emulation_version (" + candidate.emulation_version +
                                           ") is later than binary_version (" + candidate.binary_version +
                                           "). Lower it, or leave it out."};
  }
  if (built_in && emulation == parse_version("", "0.0.0")) {
    throw Error{Errc::invalid_options, "the server takes the version 0.0.0 for a missing one. Use 0.0.1 or later."};
  }
}

}  // namespace leasehold
