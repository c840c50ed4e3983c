#include "http/tls.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "http/url.hpp"
#include "support/exit_hook.hpp"
#include "support/strings.hpp"
#include "support/text_file.hpp"

#include <openssl/conf.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <filesystem>
#include <new>
#include <vector>

namespace leasehold::detail::http {
namespace {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Input = std::unique_ptr<BIO, decltype(&BIO_free)>;

/// A name that is reserved, so that no CA vouches for it.
constexpr const char* no_host = "invalid";

/// Without this, OpenSSL would prompt on the terminal.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

/// Without blank lines, which OpenSSL takes for the end of a header, or indentation.
Input input_of(std::string_view pem) {
  Input input{BIO_new(BIO_s_mem()), BIO_free};
  for (const auto line : split(pem, '\n')) {
    if (const auto text = std::string{trim(line)}; !text.empty()) {
      BIO_puts(input.get(), (text + "\n").c_str());
    }
  }
  return input;
}

/// OpenSSL takes the first CA with the right name, which during a rotation may be the other one.
/// `Given` is X509, which is const from OpenSSL 4 on.
template <class Given>
int is_signed_by(X509_STORE_CTX* /*context*/, Given* certificate, Given* issuer) {
  const int named = X509_check_issued(issuer, certificate);
  if (named != X509_V_OK && named != X509_V_ERR_KEYUSAGE_NO_CERTSIGN) {
    return 0;
  }
  ERR_set_mark();
  const bool verified = X509_verify(certificate, X509_get0_pubkey(issuer)) == 1;
  ERR_pop_to_mark();
  return verified ? 1 : 0;
}

/// How strong the CAs of our own certificate must be is for the server to judge. Those of its certificate are judged
/// under other operations, and by the verification.
int judge_strength(const SSL* session, const SSL_CTX* context, int operation, int bits, int nid, void* other,
                   void* usual) {
  using Judge = decltype(SSL_CTX_get_security_callback(nullptr));
  return operation == SSL_SECOP_CA_KEY
             ? 1
             : reinterpret_cast<Judge>(usual)(session, context, operation, bits, nid, other, nullptr);
}

/// Block by block, since one damaged block would fail a bundle that is read whole.
std::vector<Certificate> certificates_in(std::string_view pem) {
  constexpr std::string_view opening = "-----BEGIN CERTIFICATE-----";
  std::vector<Certificate> certificates;
  for (auto start = pem.find(opening); start != std::string_view::npos;) {
    const auto next = pem.find(opening, start + 1);
    const auto block = input_of(pem.substr(start, next - start));
    if (X509* certificate = PEM_read_bio_X509(block.get(), nullptr, no_password, nullptr)) {
      certificates.emplace_back(certificate, X509_free);
    }
    start = next;
  }
  ERR_clear_error();
  return certificates;
}

Key key_in(std::string_view pem) {
  Key key{PEM_read_bio_PrivateKey(input_of(pem).get(), nullptr, no_password, nullptr), EVP_PKEY_free};
  ERR_clear_error();
  return key;
}

/// Its configuration is not overridden, since that may be the machine's security policy.
[[noreturn]] void refuse_configuration() {
  std::vector<std::string> reasons;
  while (const auto error = ERR_get_error()) {
    if (const char* reason = ERR_reason_error_string(error);
        reason != nullptr && std::ranges::count(reasons, reason) == 0) {
      reasons.emplace_back(reason);
    }
  }
  std::string said;
  for (const auto& reason : reasons) {
    said += (said.empty() ? "" : "; ") + reason;
  }
  const std::unique_ptr<char, void (*)(char*)> file{CONF_get1_default_config_file(),
                                                    [](char* text) { OPENSSL_free(text); }};
  throw Error{Errc::invalid_config,
              "OpenSSL cannot set up TLS (" + (said.empty() ? "no reason given" : said) + "). Its configuration " +
                  quote(file ? file.get() : "") +
                  " may demand a module, such as FIPS, that is missing or that this program cannot load. Install the "
                  "module, or set OPENSSL_CONF to another file; /dev/null gives OpenSSL's defaults."};
}

std::shared_ptr<SSL_CTX> new_context() {
  std::shared_ptr<SSL_CTX> context{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
  if (!context) {
    refuse_configuration();
  }
  SSL_CTX_set0_security_ex_data(context.get(), reinterpret_cast<void*>(SSL_CTX_get_security_callback(context.get())));
  SSL_CTX_set_security_callback(context.get(), judge_strength);
  // OpenSSL has now registered its clean-up, which would pull it from under our threads.
  [[maybe_unused]] static const bool registered = put_exit_hook_first();
  return context;
}

[[noreturn]] void refuse_material(std::string_view role, const std::string& cause) {
  ERR_clear_error();
  throw Error{Errc::invalid_config, std::string{role} + " " + cause};
}

void present(SSL_CTX* context, std::string_view certificate_pem, std::string_view key_pem, std::string_view role) {
  const auto chain = certificates_in(certificate_pem);
  const auto key = key_in(key_pem);
  if (chain.empty()) {
    refuse_material(role, "holds no certificate. It must be PEM, beginning with -----BEGIN CERTIFICATE-----.");
  }
  if (!key) {
    refuse_material(role, key_pem.find("ENCRYPTED") == std::string_view::npos
                              ? "has no readable key. It must be an RSA, EC or Ed25519 private key in PEM."
                              : "has an encrypted key. Decrypt it with `openssl pkey`.");
  }
  if (X509_check_private_key(chain.front().get(), key.get()) != 1) {
    refuse_material(role, "does not match its key. Use the key that the certificate was issued for.");
  }
  bool accepted =
      SSL_CTX_use_certificate(context, chain.front().get()) == 1 && SSL_CTX_use_PrivateKey(context, key.get()) == 1;
  for (std::size_t link = 1; link < chain.size(); ++link) {
    accepted = accepted && SSL_CTX_add1_chain_cert(context, chain[link].get()) == 1;
  }
  if (!accepted) {
    const char* reason = ERR_reason_error_string(ERR_get_error());
    refuse_material(role, "is refused by OpenSSL (" + std::string{reason == nullptr ? "no reason given" : reason} +
                              "). Issue one with a stronger key or digest.");
  }
}

}  // namespace

void check_roots(std::string_view pem, std::string_view role) {
  if (certificates_in(pem).empty()) {
    new_context();  // Which throws if the fault is OpenSSL's own.
    refuse_material(role, "holds no certificate. It must be PEM, with a -----BEGIN CERTIFICATE----- block.");
  }
}

void check_key_pair(std::string_view certificate, std::string_view key, std::string_view role) {
  present(new_context().get(), certificate, key, role);
}

std::string read_system_roots() {
  const auto setting = [](const char* variable, const char* otherwise) {
    return environment(variable).empty() ? std::string{otherwise} : environment(variable);
  };
  std::vector<std::filesystem::path> files{setting(X509_get_default_cert_file_env(), X509_get_default_cert_file())};
  const auto folders = setting(X509_get_default_cert_dir_env(), X509_get_default_cert_dir());
  for (const auto folder : split(folders, ':')) {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator{folder, ignored}) {
      // OpenSSL looks only at names like 1a2b3c4d.0.
      if (parse_integer<std::uint32_t>(entry.path().stem().string(), 16)) {
        files.push_back(entry.path());
      }
    }
  }
  std::string roots;
  for (const auto& file : files) {
    try {
      // Most are in both places, and parsing one is slow.
      const auto text = read_text_file(file, "");
      roots += roots.find(text) == std::string::npos ? text + "\n" : "";
    } catch (const Error&) {
      continue;  // As OpenSSL does.
    }
  }
  return roots;
}

TlsContext::TlsContext(const TlsMaterial& material, std::string_view more_roots)
    : names_{material.names}, has_own_roots_{!material.roots.empty()}, context_{new_context()} {
  SSL_CTX* context = context_.get();
  if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION) {
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  }
  SSL_CTX_set_verify(context, material.verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  X509_STORE* store = SSL_CTX_get_cert_store(context);
  // Any certificate that the user names is an anchor, even an intermediate or the server's own.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  X509_STORE_set_check_issued(store, is_signed_by);
  for (const auto& root : certificates_in(material.roots + "\n" + std::string{more_roots})) {
    X509_STORE_add_cert(store, root.get());
  }
  if (!material.certificate.empty()) {
    present(context, material.certificate, material.key, "the client certificate");
  }
  ERR_clear_error();
}

SSL* TlsContext::new_session(const std::string& name) const {
  std::unique_ptr<SSL, decltype(&SSL_free)> session{SSL_new(context_.get()), SSL_free};
  if (!session) {
    throw std::bad_alloc{};
  }
  X509_VERIFY_PARAM* checks = SSL_get0_param(session.get());
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  std::string host = name.ends_with('.') ? name.substr(0, name.size() - 1) : name;
  // OpenSSL takes an empty name, or one with a leading dot, as leave to accept other names.
  host = host.empty() || host.starts_with('.') ? no_host : host;
  bool named = false;
  if (parse_ip(host)) {
    named = X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) == 1;
  } else {
    named = X509_VERIFY_PARAM_set1_host(checks, host.data(), host.size()) == 1;
    SSL_ctrl(session.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, host.data());  // Unless too long.
  }
  // OpenSSL 4 refuses a malformed name. The handshake then fails as it does for any name that is not the server's.
  if (!named && X509_VERIFY_PARAM_set1_host(checks, no_host, 0) != 1) {
    throw std::bad_alloc{};
  }
  ERR_clear_error();
  return session.release();
}

std::string TlsContext::explain_refusal(const SSL* session, const std::string& name) const {
  const auto result = SSL_get_verify_result(session);
  if (result == X509_V_OK || SSL_get_verify_mode(session) == SSL_VERIFY_NONE) {
    return {};
  }
  const std::string reason = X509_verify_cert_error_string(result);
  switch (result) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return "its certificate is not for " + quote(name) + ". Use a name that it lists, or set " +
             std::string{names_.server_name} + " to one.";
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return "its certificate is out of date (" + reason + "). Check this machine's clock, or renew the certificate.";
    case X509_V_ERR_INVALID_PURPOSE:
      return "its certificate, or a CA's, is not for TLS servers (" + reason +
             "). Issue one whose extendedKeyUsage, keyUsage and nsCertType allow that.";
    case X509_V_ERR_EE_KEY_TOO_SMALL:
    case X509_V_ERR_CA_KEY_TOO_SMALL:
    case X509_V_ERR_CA_MD_TOO_WEAK:
      return "its certificate is too weak for OpenSSL (" + reason + "). Issue one with stronger keys and digests.";
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
      // OpenSSL goes by the names alone, and then looks for no CA.
      return "its certificate has the same subject as its issuer, so it counts as self-signed. If it is, add it to " +
             std::string{names_.roots} + ". If a CA signed it, issue it with another subject, or with key identifiers.";
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_CERT_SIGNATURE_FAILURE:
      return "its certificate is not trusted (" + reason + "). " +
             (has_own_roots_ ? "No CA in " + std::string{names_.roots} +
                                   " signed it. Check that this is the right server, and that its CA is there."
                             : "Set " + std::string{names_.roots} + " to the CA that signed it.");
    default: return "its certificate is refused (" + reason + "). Have it issued again without that fault.";
  }
}

}  // namespace leasehold::detail::http
