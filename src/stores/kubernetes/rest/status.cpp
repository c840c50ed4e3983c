#include "stores/kubernetes/rest/status.hpp"

#include <leasehold/core/text.hpp>

#include "support/json.hpp"

namespace leasehold::detail {
namespace {

constexpr std::string_view check_the_path = " Check the server's URL, and any proxy or gateway before it.";

/// Null unless the body is a Status.
Json status_in(const http::Response& response) {
  try {
    const Json status = parse_json(response.body);
    return text_of(status, "kind") == "Status" ? status : Json{};
  } catch (const Error&) {
    return {};
  }
}

bool has_cause(const Json& status, std::string_view key, std::string_view value) {
  return has_item(member(member(status, "details"), "causes"), key, value);
}

bool is_missing(const http::Response& response, const Json& status, std::string_view resource) {
  return response.status == 404 && text_of(member(status, "details"), "kind") == resource;
}

std::string explain_forbidden(const std::string& message, const Access& access) {
  if (message.find("cannot impersonate") != std::string::npos) {
    return "permission is missing to impersonate. Grant that verb in a ClusterRole, or remove `as` from the "
           "kubeconfig.";
  }
  // A PUT that creates needs both verbs, and only the message tells which one is lacking. Older servers give no reason
  // when it is create.
  const bool lacks_create = access.verb == "update" && (message.find("\" cannot create ") != std::string::npos ||
                                                        message.ends_with("forbidden: "));
  if (!lacks_create && message.find("\" cannot " + access.verb + " ") == std::string::npos) {
    return "the server forbids the request to " + access.verb + " " + access.resource +
           ", and names no missing permission.";
  }
  if (access.namespace_name.empty()) {
    return "permission is missing to " + access.verb + " " + access.resource +
           " in all namespaces. Grant that verb in a ClusterRole, or look in one namespace.";
  }
  return "permission is missing to " + (lacks_create ? "create" : access.verb) + " " + access.resource +
         " in namespace " + quote(access.namespace_name) +
         ". Grant that verb in a Role, and bind it to this user; `leasehold doctor" +
         (access.verb == "delete" && access.resource == "leases" ? " --for heartbeat" : "") + "` prints the Role.";
}

/// Admission chooses its own status code and words, so only the server's frame around them tells what it is.
std::optional<std::pair<Errc, std::string>> explain_admission(unsigned status, const std::string& message) {
  const auto says = [&](const char* words) { return message.find(words) != std::string::npos; };
  const Errc denial = status == 403 ? Errc::forbidden : Errc::rejected;
  if (message.starts_with("admission webhook \"")) {
    return {{denial, "an admission webhook denies the request. Have its owner exempt this Lease."}};
  }
  if (says("ValidatingAdmissionPolicy '") && says("denied request")) {
    return {{denial, "an admission policy denies the request. Have its owner exempt this Lease."}};
  }
  if (status >= 500 && says("failed calling webhook")) {
    return {{Errc::server_error,
             "the server cannot get an answer from an admission webhook. Mend that, or exempt Leases from it."}};
  }
  return std::nullopt;
}

std::string explain_throttling(const http::Response& response, const Json& status) {
  if (text_of(status, "message").find("(re)initializing") != std::string::npos) {
    return "the server is still filling its cache (429), as it does after a start. That passes by itself.";
  }
  // Priority and fairness answers in plain text, and names the FlowSchema.
  const bool by_flow_schema = status.is_null() && !response.extension("x-kubernetes-pf-flowschema-uid").empty();
  return by_flow_schema ? "the server is throttling requests (429). If that lasts, have a FlowSchema send this user's "
                          "requests to a priority level that is not crowded, such as leader-election."
                        : "the server, or a gateway before it, is throttling requests (429).";
}

std::pair<Errc, std::string> explain(const http::Response& response, const Json& status, const Access& access) {
  const auto code = std::to_string(response.status);
  const auto space = quote(access.namespace_name);
  if (auto admission = explain_admission(response.status, text_of(status, "message"))) {
    return std::move(*admission);
  }
  if (response.status == 401) {
    return {Errc::unauthorized,
            "the server does not accept the credentials (401). Renew the token or certificate, or check that the "
            "kubeconfig's user belongs to this cluster."};
  }
  if (response.status == 429) {
    return {Errc::throttled, explain_throttling(response, status)};
  }
  if (response.status >= 500) {
    return {Errc::server_error, "the server, or a gateway before it, is failing (" + code + "). Check its health."};
  }
  if (response.status / 100 == 3) {
    return {Errc::bad_reply, "the server redirects (" + code +
                                 "), which is not followed, lest credentials go astray. Use the API server's own URL."};
  }
  if (status.is_null()) {
    return {Errc::bad_reply, "the answer (" + code + ", " + quote(response.content_type, 40) +
                                 ") is not from an API server." + std::string{check_the_path}};
  }
  // Whoever loses the race to create by PUT is told that a resourceVersion is missing.
  if (response.status == 409 || (response.status == 422 && has_cause(status, "field", "metadata.resourceVersion"))) {
    return {Errc::conflict, "the object has changed since it was read."};
  }
  if (is_missing(response, status, "namespaces")) {
    return {Errc::namespace_unavailable, "the namespace " + space + " does not exist. Create it, or choose another."};
  }
  if (has_cause(status, "reason", "NamespaceTerminating")) {
    return {Errc::namespace_unavailable,
            "the namespace " + space + " is being deleted, so nothing can be created in it. Choose another."};
  }
  if (response.status == 403) {
    return {Errc::forbidden, explain_forbidden(text_of(status, "message"), access)};
  }
  if (response.status == 410) {
    return {Errc::watch_ended, "the version to watch from has expired."};
  }
  return {Errc::rejected, "the server rejected the request to " + access.verb + " " + access.resource + " (" + code +
                              ")." + std::string{response.status == 404 ? check_the_path : ""}};
}

}  // namespace

bool says_missing(const http::Response& response, const Access& access) {
  return response.status == 404 && is_missing(response, status_in(response), access.resource);
}

core::Failure failure_of(const http::Response& response, const Access& access) {
  const Json status = status_in(response);
  auto [code, diagnostic] = explain(response, status, access);
  const bool says_more = code != Errc::unauthorized && code != Errc::namespace_unavailable;
  if (const auto message = text_of(status, "message"); says_more && !message.empty()) {
    diagnostic += " The server says " + quote(message) + ".";
  }
  const bool refused = response.status == 401 || response.status == 429 ||
                       (response.status / 100 == 4 && !status.is_null() && code != Errc::conflict);
  return {code, diagnostic, response.retry_after, !refused};
}

core::Failure failure_of(const Error& refusal) {
  if (refusal.code() == Errc::rejected) {
    return {Errc::rejected, refusal.what()};
  }
  const bool unsupported = refusal.code() == Errc::unsupported_server;
  return {static_cast<Errc>(refusal.code().value()),
          "the server sent " + std::string{refusal.what()} + "." +
              std::string{unsupported ? " Use an API server that stores in etcd, or numbers its versions alike."
                                      : check_the_path}};
}

}  // namespace leasehold::detail
