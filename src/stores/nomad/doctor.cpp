#include <leasehold/core/text.hpp>
#include <leasehold/nomad/doctor.hpp>

#include "stores/common/examination.hpp"
#include "stores/nomad/refusal.hpp"
#include "stores/nomad/variable_client.hpp"
#include "stores/nomad/variable_codec.hpp"
#include "support/await.hpp"

#include <limits>

namespace leasehold::nomad {
namespace {

class NomadDoctor : detail::Examination {
 public:
  NomadDoctor(const DiagnosisOptions& options, const std::function<void(const Finding&)>& report)
      : Examination{report},
        options_{options},
        path_{detail::variable_path(options.variable.prefix,
                                    options.lease_name.empty() ? "leasehold-doctor" : options.lease_name)} {}

  Diagnosis examine(const ConfigSource& source) {
    diagnosis_.healthy = check_configuration(source) && check_connection() && check_permissions() &&
                         check_round_trips() && check_namespace() && check_region();
    return diagnosis_;
  }

 private:
  [[nodiscard]] const std::string& namespace_name() const { return api_->config().namespace_name; }

  detail::http::Outcome get(const std::string& path) {
    return detail::await<detail::http::Outcome>(io_, [&](const auto& handler) {
      return api_->send({.target = api_->target(path), .timeout = options_.timeout}, handler);
    });
  }

  bool check_configuration(const ConfigSource& source) {
    return note_configuration([&](const Logger& logger) {
      api_ = std::make_shared<detail::NomadApi>(io_.get_executor(), load_config(source), logger);
      ready_ = api_->keep_ready();
      const char* token = api_->config().token.empty() ? "no token" : "a token";
      return std::string{"the environment, with "} +
             (api_->config().token_file.empty() ? token : "the workload's token");
    });
  }

  bool check_connection() {
    const auto outcome = get("/v1/status/leader");
    if (!note_connection(api_->route(), std::get_if<core::Failure>(&outcome), api_->config().insecure_skip_tls_verify,
                         "the server is not verified, so others could read any token. Use https, with NOMAD_CACERT.")) {
      return false;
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
    const bool reads = judge("read", read);
    if (options_.recipe == Recipe::membership) {
      return reads;
    }
    if (!judge("write", rehearse(&detail::VariableClient::write)) || !reads) {
      return false;
    }
    const auto deletion = rehearse(&detail::VariableClient::erase);
    if (options_.recipe != Recipe::election) {
      return judge("delete", deletion);
    }
    return is_permitted(deletion) || note(Verdict::warning, "recipes",
                                          "may not delete Variables. An election does not need that, but a heartbeat "
                                          "and shards do: --for heartbeat or --for shards prints their policy.");
  }

  /// No Variable has this index, so the request is permitted or not, but never applied.
  core::Reply rehearse(decltype(&detail::VariableClient::write) request) {
    return detail::await<core::Reply>(io_, [&](const auto& handler) {
      return (detail::VariableClient{api_, path_}.*request)({.version = std::numeric_limits<std::int64_t>::max()},
                                                            {options_.timeout}, handler);
    });
  }

  static bool is_permitted(const core::Reply& reply) {
    const auto* failure = std::get_if<core::Failure>(&reply);
    return failure == nullptr || failure->code == Errc::conflict;
  }

  bool check_round_trips() {
    return options_.recipe == Recipe::membership || note_round_trips(options_.timings, [this] {
             return is_permitted(rehearse(&detail::VariableClient::write));
           });
  }

  bool judge(const std::string& verb, const core::Reply& reply) {
    const auto* failure = std::get_if<core::Failure>(&reply);
    if (failure == nullptr || is_permitted(reply)) {
      return note(Verdict::ok, "permission", "may " + verb + " the Variable " + quote(path_));
    }
    if (failure->code == Errc::forbidden) {
      const auto covered =
          options_.lease_name.empty() || options_.recipe == Recipe::shards ? options_.variable.prefix + "*" : path_;
      diagnosis_.missing_grant =
          detail::nomad_policy(namespace_name(), covered,
                               options_.recipe == Recipe::heartbeat || options_.recipe == Recipe::shards) +
          "\n";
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
