#include "commands.hpp"

#include <nlohmann/json.hpp>

#include <iomanip>
#include <iostream>

namespace leasehold::cli {
namespace {

std::string_view to_string(Finding::Verdict verdict) {
  switch (verdict) {
    case Finding::Verdict::ok: return "ok";
    case Finding::Verdict::warning: return "warning";
    case Finding::Verdict::failed: break;
  }
  return "failed";
}

Diagnosis print_as_text(const ConfigSource& source, const DiagnosisOptions& options) {
  auto diagnosis = diagnose(source, options, [](const Finding& finding) {
    std::cout << std::left << std::setw(9) << to_string(finding.verdict) << std::setw(15) << finding.step
              << finding.detail << '\n'
              << std::flush;
  });
  if (!diagnosis.missing_role.empty()) {
    std::cout << '\n'
              << (options.lease_name.empty() ? "If your Role is limited to one Lease, pass --name. Otherwise, have"
                                             : "Have")
              << " an administrator apply this:\n\n"
              << diagnosis.missing_role;
  }
  return diagnosis;
}

Diagnosis print_as_json(const ConfigSource& source, const DiagnosisOptions& options) {
  using Json = nlohmann::ordered_json;
  Json findings = Json::array();
  auto diagnosis = diagnose(source, options, [&](const Finding& finding) {
    findings.push_back({{"verdict", to_string(finding.verdict)}, {"step", finding.step}, {"detail", finding.detail}});
  });
  const Json report{{"healthy", diagnosis.healthy}, {"findings", findings}, {"missing_role", diagnosis.missing_role}};
  std::cout << report.dump(-1, ' ', true, Json::error_handler_t::replace) << '\n';
  return diagnosis;
}

}  // namespace

Exit doctor(const CommonFlags& common, const DiagnosisOptions& options) {
  const auto print = common.output == Output::json ? print_as_json : print_as_text;
  return print(common.source, options).healthy ? Exit::done : Exit::failed;
}

}  // namespace leasehold::cli
