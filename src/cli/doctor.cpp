#include <leasehold/features.hpp>

#include "common/commands.hpp"
#include "common/output.hpp"
#include "common/ride_flags.hpp"
#include "common/usage.hpp"
#include "ride_report.hpp"
#include "shards_report.hpp"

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

Diagnosis examine(const CommonFlags& common, const DoctorFlags& flags,
                  const std::function<void(const Finding&)>& report) {
  Diagnosis diagnosis = examine_store(common, flags.options, report);
  diagnosis.healthy =
      diagnosis.healthy && examine_group(common, flags.options, report) && examine_ride_out(common, flags, report);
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
  check_above_zero("--request-timeout", options.timeout);
  const auto report = common.output == Output::json ? print_as_json : print_as_text;
  return report(common, flags).healthy ? Exit::done : Exit::failed;
}

}  // namespace leasehold::cli
