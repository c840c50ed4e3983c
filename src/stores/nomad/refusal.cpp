#include "stores/nomad/refusal.hpp"

#include <leasehold/core/text.hpp>

#include "support/strings.hpp"

namespace leasehold::detail {
namespace {

constexpr std::string_view check_the_address = " Check NOMAD_ADDR, its scheme, and any proxy before it.";

}  // namespace

std::string nomad_policy(const std::string& namespace_name, const std::string& path, bool destroys) {
  return "namespace " + quote(namespace_name) + " { variables { path " + quote(path) +
         R"( { capabilities = ["read", "write")" + (destroys ? R"(, "destroy")" : "") + "] } } }";
}

core::Failure nomad_refusal(const http::Response& response, const std::string& verb, const std::string& namespace_name,
                            const std::string& path) {
  const auto code = " (" + std::to_string(response.status) + ").";
  // Nomad's own errors are plain text.
  const auto says = response.content_type.starts_with("text/plain") && !trim(response.body).empty()
                        ? " It says " + quote(trim(response.body)) + "."
                        : std::string{};
  if (response.status == 500 && response.body.starts_with("Server error authenticating request")) {
    return {Errc::unauthorized,
            "the Task API could not authenticate the token" + code +
                " It has expired, its allocation has ended, or the client cannot reach the servers. The Nomad "
                "client's log says which.",
            {},
            false};
  }
  if (response.status == 401 || response.status == 403) {
    return {response.status == 401 ? Errc::unauthorized : Errc::forbidden,
            "Nomad refuses to " + verb + " the Variable " + quote(path) + code +
                " The token is missing or has expired, or lacks this policy: " +
                nomad_policy(namespace_name, path, verb == "delete"),
            {},
            false};
  }
  if (response.status == 429) {
    return {Errc::throttled,
            "Nomad refuses more connections from this address" + code +
                " Run fewer clients here, or raise its http_max_conns_per_client.",
            response.retry_after, false};
  }
  // Such a write can still take effect, when the servers have a quorum again.
  if (response.status >= 500) {
    return {Errc::server_error, "Nomad is failing" + code + " Check its servers, and NOMAD_REGION." + says};
  }
  if (response.status == 400) {
    return {Errc::rejected,
            "Nomad rejected the request to " + verb + " the Variable " + quote(path) + code + says,
            {},
            false};
  }
  return {Errc::bad_reply, "the answer is not one of Nomad's" + code + std::string{check_the_address}};
}

core::Failure nomad_refusal(const Error& refusal) {
  if (refusal.code() == Errc::rejected) {
    return {Errc::rejected, refusal.what()};
  }
  return {static_cast<Errc>(refusal.code().value()),
          "the server sent " + std::string{refusal.what()} + "." + std::string{check_the_address}};
}

}  // namespace leasehold::detail
