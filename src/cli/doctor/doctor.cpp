#include <leasehold/features.hpp>
#include <leasehold/semaphore_control.hpp>

#include "common/commands.hpp"
#include "common/output.hpp"
#include "common/ride_flags.hpp"
#include "common/usage.hpp"
#include "doctor/recipe_findings.hpp"

#include <sstream>

#if LEASEHOLD_HAS_NOMAD
#include <leasehold/nomad/doctor.hpp>
#endif

#include <leasehold/file/doctor.hpp>

#include <iomanip>

namespace leasehold::cli {
namespace {

Diagnosis examine_store(const CommonFlags& common, const DiagnosisOptions& options,
                        const std::function<void(const Finding&)>& report) {
#if LEASEHOLD_HAS_NOMAD
  if (common.backend == Backend::nomad) {
    return nomad::diagnose({common.source.namespace_name},
                           {options.lease_name, {}, options.timeout, options.timings, options.recipe}, report);
  }
#endif
  return common.directory ? file::diagnose(*common.directory, {options.timeout, options.timings}, report)
                          : diagnose(common.source, options, report);
}

Recipe recipe_to_check(const DoctorFlags& flags, const NamedRecipe& there) {
  const auto kind = there.report.value_or(RecipeReport{}).kind;
  if (flags.count || kind == RecipeReport::Kind::shards) {
    return flags.recipe.value_or(Recipe::shards);
  }
  return flags.recipe.value_or(kind == RecipeReport::Kind::heartbeat ? Recipe::heartbeat : Recipe::election);
}

/// The Leases that a replica would use, each of which a Role may or may not name.
std::vector<std::string> leases_to_check(const DoctorFlags& flags, const NamedRecipe& there) {
  const std::string& name = flags.options.lease_name;
  const bool is_semaphore =
      there.report && there.report->kind == RecipeReport::Kind::semaphore && there.report->name == name;
  std::vector<std::string> names;
  while (!name.empty() && names.size() < flags.slots.value_or(is_semaphore ? there.report->count : 0)) {
    names.push_back(slot_lease_name(name, names.size()));
  }
  return names.empty() ? std::vector{name} : names;
}

Diagnosis examine(const CommonFlags& common, const DoctorFlags& flags,
                  const std::function<void(const Finding&)>& report) {
  const NamedRecipe there{common, flags};
  DiagnosisOptions options = flags.options;
  options.recipe = recipe_to_check(flags, there);
  Diagnosis diagnosis;
  bool is_first = true;
  for (const std::string& lease : leases_to_check(flags, there)) {
    options.lease_name = lease;
    diagnosis = examine_store(common, options, [&](const Finding& finding) {
      is_first || finding.verdict == Finding::Verdict::failed ? report(finding) : void();
    });
    is_first = false;
    // One directory is the same for all.
    if (!diagnosis.healthy || common.directory) {
      break;
    }
  }
  for (const Finding& finding : diagnosis.healthy ? examine_recipe(common, flags, there) : std::vector<Finding>{}) {
    report(finding);
    diagnosis.healthy = diagnosis.healthy && finding.verdict != Finding::Verdict::failed;
  }
  return diagnosis;
}

Diagnosis print_as_text(const CommonFlags& common, const DoctorFlags& flags) {
  auto diagnosis = examine(common, flags, [](const Finding& finding) {
    std::ostringstream line;
    line << std::left << std::setw(9) << to_string(finding.verdict) << std::setw(15) << finding.step << finding.detail;
    print(line.str() + "\n");
  });
  if (!diagnosis.missing_grant.empty()) {
    print(flags.options.lease_name.empty() ? "\nIf the permission is limited to one Lease, pass --name. Otherwise, have"
                                           : "\nHave");
    print(" an administrator apply this:\n\n" + diagnosis.missing_grant);
  }
  return diagnosis;
}

Diagnosis print_as_json(const CommonFlags& common, const DoctorFlags& flags) {
  Json findings = Json::array();
  auto diagnosis = examine(common, flags, [&](const Finding& finding) {
    findings.push_back({{"verdict", to_string(finding.verdict)}, {"step", finding.step}, {"detail", finding.detail}});
  });
  const Json report{{"healthy", diagnosis.healthy}, {"findings", findings}, {"missing_grant", diagnosis.missing_grant}};
  print(to_line(report));
  return diagnosis;
}

}  // namespace

Exit execute(const CommonFlags& common, const DoctorFlags& flags) {
  const DiagnosisOptions& options = flags.options;
  refuse_outside_kubernetes(common, options.coordinated, "--coordinated");
  check_choice(common, {options.lease_name});
  ride_out_from(flags.ride, options.timings);
  if (flags.slots.value_or(1) == 0 || flags.slots > most_slots) {
    throw Error{Errc::invalid_options, "--slots must be from 1 to " + std::to_string(most_slots) + "."};
  }
  check_above_zero("--request-timeout", options.timeout);
  const auto report = common.output == Output::json ? print_as_json : print_as_text;
  return report(common, flags).healthy ? Exit::done : Exit::failed;
}

}  // namespace leasehold::cli
