#include "doctor/recipe_findings.hpp"

#include <leasehold/core/lease_kind.hpp>
#include <leasehold/deputies.hpp>
#include <leasehold/shard_group.hpp>

#include "common/stores.hpp"
#include "support/await.hpp"

#include <algorithm>

namespace leasehold::cli {
namespace {

using Verdict = Finding::Verdict;

/// The Lease that a replica with these flags would use, if it is there and is of another kind.
std::optional<core::LeaseKind> obstructing_kind(const DoctorFlags& flags, const Leases& leases) {
  const auto lease = leases.find(flags.options.lease_name);
  if (lease == leases.end() || flags.slots || flags.recipe == Recipe::membership) {
    return std::nullopt;
  }
  const core::LeaseKind kind = core::kind_of(lease->second);
  if (!flags.recipe && !flags.count) {
    return kind == core::LeaseKind::session ? std::optional{kind} : std::nullopt;
  }
  const auto wanted = flags.recipe == Recipe::heartbeat  ? core::LeaseKind::heartbeat
                      : flags.recipe == Recipe::election ? core::LeaseKind::election
                                                         : core::LeaseKind::table;
  // A group takes a stranger's Lease only if that has never been held.
  const bool was_held =
      wanted == core::LeaseKind::table && kind == core::LeaseKind::unknown && lease->second.spec.renew_time;
  return core::belongs_to_another(lease->second, wanted) || was_held ? std::optional{kind} : std::nullopt;
}

Finding judge_state(const RecipeReport& recipe) {
  std::string detail = "it is " + std::string{to_string(recipe.state)} + ": " + recipe.summary + ".";
  for (const std::string& note : recipe.notes) {
    detail += " " + note;
  }
  // One that is down can be started again, which a check before each start must not prevent.
  const bool is_served = recipe.state == RecipeReport::State::ok;
  const bool may_rest = recipe.state == RecipeReport::State::idle && recipe.kind != RecipeReport::Kind::shards;
  return {is_served || may_rest ? Verdict::ok : Verdict::warning, std::string{to_string(recipe.kind)}, detail};
}

std::optional<Finding> judge_count(const DoctorFlags& flags, const RecipeReport& recipe) {
  const bool is_group = recipe.kind == RecipeReport::Kind::shards;
  const auto given =
      is_group ? flags.count : (recipe.kind == RecipeReport::Kind::semaphore ? flags.slots : std::nullopt);
  if (!given || *given == recipe.count || std::ranges::none_of(recipe.holders, &RecipeReport::Holder::alive)) {
    return std::nullopt;
  }
  return Finding{Verdict::failed, "count",
                 "its replicas have " + std::to_string(recipe.count) + (is_group ? " shards" : " slots") +
                     ", so one with " + std::to_string(*given) + " would wait until they have all stopped."};
}

/// A semaphore's Leases have other names than an election's or a group's, so both can run under one name.
std::optional<Finding> judge_namesake(const DoctorFlags& flags, const RecipeReport& recipe) {
  const bool is_semaphore = recipe.kind == RecipeReport::Kind::semaphore;
  if (is_semaphore == flags.slots.has_value() || !(flags.slots || flags.count || flags.recipe)) {
    return std::nullopt;
  }
  return Finding{
      Verdict::warning, "kind",
      "this name is in use for the kind " + std::string{to_string(recipe.kind)} +
          ". A replica with these flags would take other Leases, and work beside that. Choose another name."};
}

std::optional<Finding> judge_deputies(const DoctorFlags& flags, const NamedRecipe& recipe) {
  std::optional<Finding> finding;
  for (const RecipeReport::Holder& holder : recipe.report->holders) {
    if (!holder.alive) {
      continue;
    }
    const core::Record& lease = recipe.leases.at(holder.lease);
    const auto deputies = deputies_of(lease);
    if (!has_live_mark(lease) || !lease.mark->ride_out) {
      if (flags.ride.longest) {
        return Finding{
            Verdict::warning, "deputies",
            quote(holder.identity) + " has no ride-out, so an outage would end its term. Give every replica one."};
      }
    } else if (deputies.empty() || !deputies.front().named) {
      return Finding{
          Verdict::warning, "deputies",
          quote(holder.identity) + " has none" +
              (deputies.empty() ? ", and no other replica has offered itself. Run two or more with --ride-out."
                                : " that answers.")};
    } else {
      finding = {Verdict::ok, "deputies", "each holder had one at its last renewal"};
    }
  }
  return finding;
}

Finding try_address(const CommonFlags& common, const DoctorFlags& flags) {
  boost::asio::io_context io{1};
  // Any name will do to make a connection.
  const auto lease = chosen_store(common).open({io.get_executor(), {.level = LogLevel::off}})->lock("leasehold-doctor");
  const core::Delivery delivery{.timeout = flags.options.timeout, .awaits_login = true};
  detail::await<core::Reply>(io, [&](const auto& handler) { return lease->read(delivery, handler); });
  return try_peer_address(*lease, flags.ride.peer_address);
}

}  // namespace

NamedRecipe::NamedRecipe(const CommonFlags& common, const DoctorFlags& flags) {
  try {
    if (const std::string& name = flags.options.lease_name; !name.empty()) {
      leases = read_leases(existing_store(common), {name, flags.options.timeout, {.level = LogLevel::off}});
    }
  } catch (const Error&) {
    leases.clear();
  }
  const auto found = report_on(leases, Clock::system()->wall());
  report = found.empty() ? std::nullopt : std::optional{found.front()};
}

std::vector<Finding> examine_recipe(const CommonFlags& common, const DoctorFlags& flags, const NamedRecipe& recipe) {
  std::vector<Finding> findings;
  const auto add = [&](const std::optional<Finding>& finding) { finding ? findings.push_back(*finding) : void(); };
  if (const auto kind = obstructing_kind(flags, recipe.leases)) {
    add(Finding{Verdict::failed, "kind", core::explain_other_kind(*kind)});
  }
  if (recipe.report) {
    add(judge_state(*recipe.report));
    add(judge_namesake(flags, *recipe.report));
    add(judge_count(flags, *recipe.report));
    add(judge_deputies(flags, recipe));
  }
  if (recipe.report && recipe.report->kind == RecipeReport::Kind::shards) {
    add(diagnose_sessions(chosen_store(common), recipe.report->name, flags.options.timeout));
  }
  if (flags.ride.longest) {
    add(try_address(common, flags));
  }
  return findings;
}

}  // namespace leasehold::cli
