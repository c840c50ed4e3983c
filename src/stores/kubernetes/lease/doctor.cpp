#include <leasehold/core/text.hpp>
#include <leasehold/kubernetes/doctor.hpp>

#include "stores/common/examination.hpp"
#include "stores/kubernetes/lease/discovery.hpp"
#include "stores/kubernetes/lease/lease_codec.hpp"
#include "stores/kubernetes/rest/api.hpp"
#include "stores/kubernetes/rest/object_names.hpp"
#include "stores/kubernetes/rest/status.hpp"
#include "support/await.hpp"
#include "support/json.hpp"
#include "support/strings.hpp"

#include <boost/asio/io_context.hpp>

#include <algorithm>
#include <optional>

namespace leasehold {
namespace {

using namespace detail;

std::string describe_credentials(const Config& config) {
  std::string kinds;
  const auto add_if = [&](bool set, const std::string& kind) {
    kinds += set ? (kinds.empty() ? "" : " and ") + kind : "";
  };
  add_if(!config.token_file.empty(), "a token file");
  add_if(!config.token.empty() && config.token_file.empty(), "a token");
  add_if(!config.client_certificate.empty(), "a client certificate");
  add_if(!config.username.empty(), "a password");
  add_if(config.exec.has_value(), "the exec plugin " + quote(config.exec.value_or(ExecPlugin{}).command));
  return kinds.empty() ? "no credentials" : kinds;
}

/// JSON's strings are valid YAML, whatever they hold.
std::string yaml_text(const std::string& text) {
  return Json(text).dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string subject_of(const std::string& user) {
  const auto parts = split(user, ':');
  if (user.starts_with("system:serviceaccount:") && parts.size() == 4) {
    return "{kind: ServiceAccount, namespace: " + yaml_text(std::string{parts[2]}) +
           ", name: " + yaml_text(std::string{parts[3]}) + "}";
  }
  return "{kind: User, apiGroup: rbac.authorization.k8s.io, name: " + yaml_text(user.empty() ? "YOUR-USER" : user) +
         "}";
}

/// The verbs on Leases that a recipe cannot do without, and those that it merely uses.
struct Verbs {
  std::vector<std::string> needed{};
  std::vector<std::string> used{};
};

Verbs verbs_of(Recipe recipe) {
  switch (recipe) {
    case Recipe::election: break;
    case Recipe::heartbeat: return {{"get", "create", "update", "delete"}};
    case Recipe::membership: return {{"list", "watch"}};
    case Recipe::shards: return {{"get", "create", "update", "list", "watch", "delete"}};
  }
  return {{"get", "create", "update"}, {"list", "watch"}};
}

/// The one Lease that the permissions are limited to, if the recipe allows that.
std::string only_lease_of(const DiagnosisOptions& options) {
  return options.recipe == Recipe::membership || options.recipe == Recipe::shards ? "" : options.lease_name;
}

std::string role_for(const std::string& namespace_name, const DiagnosisOptions& options, const std::string& user) {
  const auto lease_name = only_lease_of(options);
  std::string verbs;
  for (const auto& group : {verbs_of(options.recipe).needed, verbs_of(options.recipe).used}) {
    for (const auto& verb : group) {
      verbs += (verbs.empty() ? "" : ", ") + verb;
    }
  }
  const auto name = yaml_text(lease_name.empty() ? "leasehold" : "leasehold-" + lease_name);
  const auto head = [&](const std::string& kind) {
    return "apiVersion: rbac.authorization.k8s.io/v1\nkind: " + kind + "\nmetadata: {name: " + name +
           ", namespace: " + yaml_text(namespace_name) + "}\n";
  };
  return head("Role") + "rules:\n- apiGroups: [coordination.k8s.io]\n  resources: [leases]\n" +
         (lease_name.empty() ? "" : "  resourceNames: [" + yaml_text(lease_name) + "]\n") + "  verbs: [" + verbs +
         "]\n" +
         (options.coordinated ? "- apiGroups: [coordination.k8s.io]\n  resources: [leasecandidates]\n  verbs: [get, "
                                "create, update, list, watch, delete]\n"
                              : "") +
         "---\n" + head("RoleBinding") + "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: " + name +
         "}\nsubjects:\n- " + subject_of(user) + "\n";
}

class Doctor : Examination {
 public:
  Doctor(const DiagnosisOptions& options, const std::function<void(const Finding&)>& report)
      : Examination{report}, options_{options} {}

  Diagnosis examine(const ConfigSource& source) {
    diagnosis_.healthy = check_configuration(source) && check_connection() && check_identity() &&
                         check_api_versions() && check_permissions() &&
                         (options_.recipe == Recipe::membership || (check_namespace() && check_round_trips())) &&
                         (!options_.coordinated || check_coordination());
    return diagnosis_;
  }

 private:
  struct Answer {
    /// 0 if there was no response.
    unsigned status = 0;
    Json body{};
    std::optional<core::Failure> failure{};
  };

  [[nodiscard]] const std::string& namespace_name() const { return api_->config().namespace_name; }

  Answer ask(http::Method method, const std::string& target, const Access& access, const std::string& body = {}) {
    const auto outcome = await<http::Outcome>(io_, [&](const auto& handler) {
      return api_->send(
          {.method = method, .target = target, .body = body, .timeout = options_.timeout, .awaits_login = true},
          {handler});
    });
    if (const auto* failure = std::get_if<core::Failure>(&outcome)) {
      return {.failure = *failure};
    }
    const auto& response = std::get<http::Response>(outcome);
    try {
      return response.status / 100 == 2 ? Answer{response.status, parse_json(response.body)}
                                        : Answer{response.status, {}, failure_of(response, access)};
    } catch (const Error& refusal) {
      return {response.status, {}, failure_of(refusal)};
    }
  }

  Answer review(const std::string& group_version, const std::string& kind, const Json& spec) {
    const auto resource = lower_case(kind) + "s";
    Json body{{"apiVersion", group_version}, {"kind", kind}};
    if (!spec.is_null()) {
      body["spec"] = spec;
    }
    return ask(http::Method::post, "/apis/" + group_version + "/" + resource, {"create", resource, namespace_name()},
               to_text(body));
  }

  bool check_configuration(const ConfigSource& source) {
    return note_configuration([&](const Logger& logger) {
      api_ = std::make_shared<Api>(io_.get_executor(), load_config(source), logger);
      check_namespace_name(namespace_name());
      ready_ = api_->keep_ready();
      return api_->config().origin + ", with " + describe_credentials(api_->config());
    });
  }

  bool check_connection() {
    const auto answer = ask(http::Method::get, "/version", {"get", "the version", namespace_name()});
    server_version_ = text_of(answer.body, "gitVersion");
    return note_connection(api_->route(), answer.status == 0 && answer.failure ? &*answer.failure : nullptr,
                           api_->config().insecure_skip_tls_verify,
                           "the server is not verified. Use https, with certificate-authority.");
  }

  bool check_identity() {
    const auto answer = review("authentication.k8s.io/v1", "SelfSubjectReview", nullptr);
    const auto failure = answer.failure.value_or(core::Failure{});
    const auto says = [&](const char* words) { return failure.diagnostic.find(words) != std::string::npos; };
    if (says("system:anonymous")) {
      return note(Verdict::failed, "identity",
                  "the server takes us for anonymous. Give the context a user with credentials.");
    }
    if (answer.status == 404 || (answer.status == 403 && !says("impersonate"))) {
      return note(Verdict::warning, "identity", "the server does not say who we are, as none did before 1.28.");
    }
    if (answer.failure) {
      return note(Verdict::failed, "identity", failure.diagnostic);
    }
    user_ = text_of(member(member(answer.body, "status"), "userInfo"), "username");
    return note(Verdict::ok, "identity", quote(user_));
  }

  bool check_api_versions() {
    const auto answer = ask(http::Method::get, "/apis/coordination.k8s.io", {"get", "API versions", namespace_name()});
    if (answer.failure) {
      return note(Verdict::failed, "API versions", answer.failure->diagnostic);
    }
    std::string served;
    for (const Json& version : member(answer.body, "versions")) {
      served += (served.empty() ? "" : ", ") + quote(text_of(version, "version"));
    }
    const bool has_leases = served.find("\"v1\"") != std::string::npos;
    return note(has_leases ? Verdict::ok : Verdict::failed, "API versions",
                "Kubernetes " + quote(server_version_) + " serves coordination.k8s.io " + served +
                    (has_leases ? "" : ", but not v1. Enable that with --runtime-config."));
  }

  bool check_permissions() {
    const Verbs verbs = verbs_of(options_.recipe);
    bool enough = true;
    for (const auto& verb : verbs.needed) {
      enough = check_permission(verb, "leases", only_lease_of(options_), Verdict::failed) && enough;
    }
    for (const auto& verb : verbs.used) {
      enough = check_permission(verb, "leases", only_lease_of(options_), Verdict::warning) && enough;
    }
    for (const std::string verb : {"get", "create", "update", "list", "watch", "delete"}) {
      const auto if_not = verb == "list" || verb == "watch" ? Verdict::warning : Verdict::failed;
      enough = (!options_.coordinated || check_permission(verb, "leasecandidates", "", if_not)) && enough;
    }
    if (enough && options_.recipe == Recipe::election) {
      warn_of_other_recipes();
    }
    return enough;
  }

  void warn_of_other_recipes() {
    const auto lacks = [&](const std::string& verb, const std::string& name) {
      return member(member(review_access(verb, "leases", name).body, "status"), "allowed") == false;
    };
    if (lacks("delete", options_.lease_name)) {
      note(Verdict::warning, "recipes",
           "may not delete Leases. An election does not need that, but a heartbeat and shards do: --for heartbeat or "
           "--for shards prints their Role.");
    }
    if (lacks("list", "") || lacks("watch", "")) {
      note(Verdict::warning, "recipes",
           "may not list and watch all Leases. An election does not need that, but a membership and shards do: --for "
           "membership or --for shards prints their Role.");
    }
  }

  Answer review_access(const std::string& verb, const std::string& resource, const std::string& name) {
    const Json wanted{{"group", "coordination.k8s.io"},
                      {"resource", resource},
                      {"namespace", namespace_name()},
                      {"name", name},
                      {"verb", verb}};
    return review("authorization.k8s.io/v1", "SelfSubjectAccessReview", {{"resourceAttributes", wanted}});
  }

  bool check_permission(const std::string& verb, const std::string& resource, const std::string& name, Verdict if_not) {
    const auto answer = review_access(verb, resource, name);
    const auto what = verb + " " + (name.empty() ? resource : "the Lease " + quote(name)) + " in namespace " +
                      quote(namespace_name());
    if (answer.failure) {
      return note(Verdict::failed, "permission",
                  "cannot ask whether we may " + what + ": " + answer.failure->diagnostic);
    }
    if (member(member(answer.body, "status"), "allowed") == true) {
      return note(Verdict::ok, "permission", "may " + what);
    }
    diagnosis_.missing_grant = role_for(namespace_name(), options_, user_);
    return note(if_not, "permission",
                "may not " + what + (if_not == Verdict::warning ? ", so replicas poll and take over later" : ""));
  }

  [[nodiscard]] ObjectClient lease() const {
    return {api_,
            "v1",
            namespace_name(),
            {"Lease", options_.lease_name.empty() ? "leasehold-doctor" : options_.lease_name}};
  }

  /// A dry run needs no right to read namespaces, and meets the admission policies too.
  std::optional<core::Failure> rehearse_write() {
    const auto reply = await<JsonReply>(io_, [&](const auto& handler) {
      return lease().rehearse(encode_lease({}, lease().expected.name), {options_.timeout}, handler);
    });
    const auto* failure = std::get_if<core::Failure>(&reply);
    return failure != nullptr && failure->code != Errc::conflict ? std::optional{*failure} : std::nullopt;
  }

  bool check_namespace() {
    const auto failure = rehearse_write();
    return failure ? note(Verdict::failed, "namespace", failure->diagnostic)
                   : note(Verdict::ok, "namespace", quote(namespace_name()) + " accepts Leases");
  }

  bool check_round_trips() {
    return note_round_trips(options_.timings, [this] { return !rehearse_write(); });
  }

  bool check_coordination() {
    const auto found = await<std::variant<std::string, core::Failure>>(io_, [&](const auto& handler) {
      return discover_coordination(lease(), Discovery::with_gate, {options_.timeout}, handler);
    });
    if (const auto* failure = std::get_if<core::Failure>(&found)) {
      return note(Verdict::failed, "coordination", failure->diagnostic);
    }
    return note(Verdict::ok, "coordination",
                "the server elects among LeaseCandidates of " + std::get<std::string>(found));
  }

  const DiagnosisOptions& options_;
  boost::asio::io_context io_{1};
  std::shared_ptr<Api> api_;
  Operation ready_;
  std::string server_version_;
  std::string user_;
  Diagnosis diagnosis_;
};

}  // namespace

Diagnosis diagnose(const ConfigSource& source, const DiagnosisOptions& options,
                   const std::function<void(const Finding&)>& report) {
  if (!options.lease_name.empty()) {
    check_lease_name(options.lease_name);
  }
  return Doctor{options, report}.examine(source);
}

}  // namespace leasehold
