#include <leasehold/core/shard.hpp>
#include <leasehold/core/text.hpp>
#include <leasehold/heartbeat.hpp>
#include <leasehold/membership.hpp>

#include "common/commands.hpp"
#include "common/output.hpp"
#include "common/session.hpp"
#include "common/stores.hpp"
#include "common/usage.hpp"

#include <set>

namespace leasehold::cli {
namespace {

/// The labels that put a Lease under `selector`, which is valid.
Labels labels_for(const std::string& selector) {
  Labels labels;
  std::string compact = selector;
  std::erase(compact, ' ');
  std::istringstream parts{compact};
  for (std::string part; std::getline(parts, part, ',');) {
    if (part.find('=') == std::string::npos || part.find_first_of("!(") != std::string::npos) {
      throw Error{Errc::invalid_options,
                  "--join cannot tell which label " + quote(part) + " asks for. Use only KEY=VALUE."};
    }
    labels[part.substr(0, part.find('='))] = part.substr(part.rfind('=') + 1);
  }
  return labels;
}

/// The same after a restart, and another for each identity and group.
std::string heartbeat_name(const std::string& identity, const Labels& labels) {
  std::string whole = identity;
  for (const auto& [key, value] : labels) {
    whole.append("\n").append(key).append("=").append(value);
  }
  constexpr std::size_t longest_stem = 63;
  std::string stem;
  for (const char letter : identity.substr(0, longest_stem)) {
    const bool plain = std::isalnum(static_cast<unsigned char>(letter)) != 0;
    stem.append(plain || !stem.empty() ? 1 : 0, plain ? static_cast<char>(std::tolower(letter)) : '-');
  }
  return (stem.empty() ? "member" : stem) + "-" + detail::to_hex(detail::fnv1a(whole));
}

using Identities = std::optional<std::set<std::string>>;

Identities identities_of(const Membership& group) {
  const auto members = group.members();
  Identities identities;
  if (members) {
    identities.emplace();
    for (const Member& member : *members) {
      identities->insert(member.identity);
    }
  }
  return identities;
}

void print_members(EventPrinter& events, Output output, const Identities& identities) {
  if (!identities) {
    events.print({{"event", "unknown"}}, "the members are unknown: out of touch with the server");
    return;
  }
  std::string sentence = "members (" + std::to_string(identities->size()) + "):";
  for (const auto& identity : *identities) {
    sentence += output == Output::text ? " " + shown(identity) : "";
  }
  events.print({{"event", "members"}, {"members", *identities}}, sentence);
}

}  // namespace

Exit execute(const CommonFlags& common, const MembersFlags& flags) {
  if (flags.selector.empty()) {
    throw Error{Errc::invalid_options, "--selector is empty. Name the group by a label, such as app=billing."};
  }
  check_choice(common, {.selector = flags.selector});
  core::validate_identity(flags.identity);
  check_timings(flags.timings);
  const Labels labels = flags.joins ? labels_for(flags.selector) : Labels{};

  Session session{common.output};
  const auto store = chosen_store(common).open({session.io().get_executor(), common.logger});
  std::optional<Identities> printed;
  std::optional<Membership> group;
  const auto on_change = [&](const MembershipUpdate&) {
    if (auto identities = identities_of(*group); !printed || identities != *printed) {
      print_members(session.events(), common.output, identities);
      printed.emplace(std::move(identities));
    }
  };
  group.emplace(store->select(flags.selector), on_change,
                MembershipOptions{flags.timings, flags.collect_after, common.logger});
  session.start(*group);

  std::optional<Heartbeat> heartbeat;
  if (flags.joins) {
    heartbeat.emplace(store->labelled_lock(heartbeat_name(flags.identity, labels), labels), HeartbeatCallbacks{},
                      HeartbeatOptions{.identity = flags.identity, .timings = flags.timings, .logger = common.logger});
    session.start(*heartbeat);
  }
  return session.run();
}

}  // namespace leasehold::cli
