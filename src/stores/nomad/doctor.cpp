#include <leasehold/core/text.hpp>
#include <leasehold/nomad/doctor.hpp>

#include "stores/nomad/refusal.hpp"
#include "stores/nomad/variable_client.hpp"
#include "stores/nomad/variable_codec.hpp"
#include "support/await.hpp"

#include <limits>

namespace leasehold::nomad {
namespace {

class NomadDoctor {
 public:
  NomadDoctor(const DiagnosisOptions& options, const std::function<void(const Finding&)>& report)
      : options_{options},
        report_{report},
        path_{detail::variable_path(options.variable.prefix,
                                    options.lease_name.empty() ? "leasehold-doctor" : options.lease_name)} {}

  Diagnosis examine(const ConfigSource& source) {
    diagnosis_.healthy =
        check_configuration(source) && check_connection() && check_permissions() && check_namespace() && check_region();
    return diagnosis_;
  }

 private:
  using Verdict = Finding::Verdict;

  bool note(Verdict verdict, const std::string& step, const std::string& detail) {
    report_({verdict, step, detail});
    return verdict != Verdict::failed;
  }

  [[nodiscard]] const std::string& namespace_name() const { return api_->config().namespace_name; }

  detail::http::Outcome get(const std::string& path) {
    return detail::await<detail::http::Outcome>(io_, [&](const auto& handler) {
      return api_->send({.target = api_->target(path), .timeout = options_.timeout}, handler);
    });
  }

  bool check_configuration(const ConfigSource& source) {
    const Logger logger{
        .hook = [this](const LogEntry& entry) { note(Verdict::warning, "configuration", to_string(entry)); }};
    try {
      api_ = std::make_shared<detail::NomadApi>(io_.get_executor(), load_config(source), logger);
    } catch (const Error& error) {
      return note(Verdict::failed, "configuration", error.what());
    }
    ready_ = api_->keep_ready();
    const Config& config = api_->config();
    const char* token = config.token.empty() ? "no token" : "a token";
    return note(Verdict::ok, "configuration",
                std::string{"the environment, with "} + (config.token_file.empty() ? token : "the workload's token"));
  }

  bool check_connection() {
    const auto outcome = get("/v1/status/leader");
    if (const auto* failure = std::get_if<core::Failure>(&outcome)) {
      return note(Verdict::failed, failure->code == Errc::tls_failed ? "TLS" : "connection", failure->diagnostic);
    }
    note(Verdict::ok, "connection", api_->route().describe());
    if (api_->route().socket_path.empty() && api_->route().server.scheme != detail::http::Url::Scheme::https) {
      note(Verdict::warning, "TLS", "there is none, so any token travels in the clear. Use https, with NOMAD_CACERT.");
    }
    const auto& response = std::get<detail::http::Response>(outcome);
    if (response.status != 200) {
      return note(Verdict::failed, "servers",
                  detail::nomad_refusal(response, "read", namespace_name(), path_).diagnostic);
    }
    const bool led = response.body.find(':') != std::string::npos;
    return note(led ? Verdict::ok : Verdict::failed, "servers",
                led ? "they have a leader" : "they have no leader. Check their quorum.");
  }

  bool check_permissions() {
    const detail::VariableClient variable{api_, path_};
    const auto read = detail::await<core::Reply>(
        io_, [&](const auto& handler) { return variable.read({options_.timeout}, handler); });
    // No Variable has this index, so the write is permitted or not, but never applied.
    const auto write = detail::await<core::Reply>(io_, [&](const auto& handler) {
      return variable.write({.version = std::numeric_limits<std::int64_t>::max()}, {options_.timeout}, handler);
    });
    const bool reads = judge("read", read);
    return judge("write", write) && reads;
  }

  bool judge(const std::string& verb, const core::Reply& reply) {
    const auto* failure = std::get_if<core::Failure>(&reply);
    if (failure == nullptr || failure->code == Errc::conflict) {
      return note(Verdict::ok, "permission", "may " + verb + " the Variable " + quote(path_));
    }
    if (failure->code == Errc::forbidden) {
      const auto covered = options_.lease_name.empty() ? options_.variable.prefix + "*" : path_;
      diagnosis_.missing_grant = detail::nomad_policy(namespace_name(), covered) + "\n";
    }
    return note(Verdict::failed, "permission", failure->diagnostic);
  }

  /// Nomad takes Variables in a namespace that does not exist, so a slip of the pen makes a second election.
  bool check_namespace() {
    const auto outcome = get("/v1/namespace/" + namespace_name());
    const auto* response = std::get_if<detail::http::Response>(&outcome);
    if (response != nullptr && response->status == 404) {
      return note(Verdict::failed, "namespace",
                  quote(namespace_name()) + " does not exist. Correct NOMAD_NAMESPACE, or create the namespace.");
    }
    const bool exists = response != nullptr && response->status == 200;
    return note(exists ? Verdict::ok : Verdict::warning, "namespace",
                quote(namespace_name()) + (exists ? " exists" : " could not be looked up. Check its spelling."));
  }

  bool check_region() {
    const auto regions = detail::await<std::vector<std::string>>(
        io_, [&](const auto& handler) { return api_->find_regions({options_.timeout}, handler); });
    const std::string warning = "Each region has its own Variables, so replicas in two regions elect two leaders.";
    if (regions.size() == 1) {
      return note(Verdict::ok, "region", quote(regions.front()) + ". " + warning);
    }
    std::string names;
    for (const auto& region : regions) {
      names += (names.empty() ? ", one of " : ", ") + quote(region);
    }
    return note(Verdict::warning, "region",
                "the agent's own" + names + ". " + warning + " Give them all the same NOMAD_REGION.");
  }

  const DiagnosisOptions& options_;
  const std::function<void(const Finding&)>& report_;
  std::string path_;
  boost::asio::io_context io_{1};
  std::shared_ptr<detail::NomadApi> api_;
  Operation ready_;
  Diagnosis diagnosis_;
};

}  // namespace

Diagnosis diagnose(const ConfigSource& source, const DiagnosisOptions& options,
                   const std::function<void(const Finding&)>& report) {
  return NomadDoctor{options, report}.examine(source);
}

}  // namespace leasehold::nomad
