#include "kubernetes/stored_credentials.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include "http/route.hpp"
#include "http/tls.hpp"
#include "support/logging.hpp"
#include "support/strings.hpp"
#include "support/text_file.hpp"

#include <utility>

namespace leasehold::detail {
namespace {

/// Well inside the two minutes that the kubelet leaves between replacing a token and its expiry.
constexpr std::chrono::seconds refresh_period{10};

}  // namespace

StoredCredentials::StoredCredentials(const Config& config, const Logger& logger)
    : config_{config}, logger_{logger}, next_refresh_{std::chrono::steady_clock::now() + refresh_period} {
  if (!trim(config.token).empty()) {
    credential_.authorization = "Bearer " + std::string{trim(config.token)};
  } else if (!config.username.empty()) {
    credential_.authorization = http::basic_authorization(config.username + ":" + config.password);
  }
  load_roots();
  load_key_pair();
  try {
    load_token_file();
  } catch (const Error&) {
    if (trim(config.token).empty()) {
      throw;
    }
  }
}

void StoredCredentials::refresh() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_refresh_) {
    return;
  }
  next_refresh_ = now + refresh_period;
  std::string complaint;
  for (const auto load :
       {&StoredCredentials::load_roots, &StoredCredentials::load_key_pair, &StoredCredentials::load_token_file}) {
    try {
      (this->*load)();
    } catch (const Error& error) {
      complaint = error.what();
    }
  }
  if (std::exchange(last_complaint_, complaint) != complaint && !complaint.empty()) {
    log(logger_, LogLevel::warning, complaint + " Meanwhile the last good one stays in use.");
  }
}

void StoredCredentials::load_roots() {
  const PemSource& source = config_.certificate_authority;
  if (source.empty()) {
    return;
  }
  auto roots = read("certificate-authority", source);
  if (roots.empty() || roots != roots_) {
    http::check_roots(roots, role("certificate-authority", source));
    roots_ = std::move(roots);
  }
}

void StoredCredentials::load_key_pair() {
  if (config_.client_certificate.empty()) {
    return;
  }
  auto certificate = read("client-certificate", config_.client_certificate);
  auto key = read("client-key", config_.client_key);
  if (certificate.empty() || certificate != credential_.certificate || key != credential_.key) {
    http::check_key_pair(certificate, key, role("client-certificate", config_.client_certificate));
    credential_.certificate = std::move(certificate);
    credential_.key = std::move(key);
  }
}

void StoredCredentials::load_token_file() {
  if (config_.token_file.empty()) {
    return;
  }
  const PemSource source{.file = config_.token_file};
  const std::string token{trim(read("tokenFile", source))};
  if (token.empty() || !is_free_of_controls(token)) {
    throw Error{Errc::invalid_config, role("tokenFile", source) + " must hold a token on one line, and nothing else."};
  }
  credential_.authorization = "Bearer " + token;
}

std::string StoredCredentials::role(const std::string& field, const PemSource& source) const {
  return config_.origin + ": " + field + (source.file.empty() ? "-data" : " " + quote(source.file.string()));
}

std::string StoredCredentials::read(const std::string& field, const PemSource& source) const {
  if (source.file.empty()) {
    return decode_text(source.text);
  }
  // The usual slip is to paste the contents where the path belongs, and those must not be repeated.
  const auto path = source.file.string();
  constexpr std::size_t longest_file_name = 255;
  const bool pasted = path.find("-----BEGIN") != std::string::npos ||
                      path.find("LS0tLS1CRUdJTi") != std::string::npos ||
                      source.file.filename().string().size() > longest_file_name;
  if (pasted) {
    throw Error{Errc::invalid_config, config_.origin + ": " + field + " holds data, not a path. Move that to " +
                                          (field == "tokenFile" ? "token" : field + "-data, in base64") + "."};
  }
  constexpr std::size_t shortest_token = 20;
  if (std::error_code ignored; field == "tokenFile" && source.file.filename().string().size() >= shortest_token &&
                               !std::filesystem::exists(source.file, ignored)) {
    throw Error{Errc::invalid_config, config_.origin + ": tokenFile names no file in " +
                                          quote(source.file.parent_path().string()) +
                                          ". Check the path, or if it is the token itself, move that to token."};
  }
  try {
    return read_text_file(source.file, field);
  } catch (const Error& error) {
    throw Error{Errc::invalid_config, config_.origin + ": " + error.what()};
  }
}

}  // namespace leasehold::detail
