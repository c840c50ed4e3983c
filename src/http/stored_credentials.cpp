#include "http/stored_credentials.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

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

StoredCredentials::StoredCredentials(CredentialSources sources, const Logger& logger)
    : sources_{std::move(sources)},
      logger_{logger},
      credential_{sources_.authorization},
      next_refresh_{std::chrono::steady_clock::now() + refresh_period} {
  load_roots();
  load_key_pair();
  try {
    load_token_file();
  } catch (const Error&) {
    if (sources_.authorization.empty()) {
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
  if (sources_.roots.source.empty()) {
    return;
  }
  auto roots = read(sources_.roots);
  if (roots.empty() || roots != roots_) {
    http::check_roots(roots, role(sources_.roots));
    roots_ = std::move(roots);
  }
}

void StoredCredentials::load_key_pair() {
  if (sources_.certificate.source.empty()) {
    return;
  }
  auto certificate = read(sources_.certificate);
  auto key = read(sources_.key);
  if (certificate.empty() || certificate != credential_.certificate || key != credential_.key) {
    http::check_key_pair(certificate, key, role(sources_.certificate));
    credential_.certificate = std::move(certificate);
    credential_.key = std::move(key);
  }
}

void StoredCredentials::load_token_file() {
  if (sources_.token.source.empty()) {
    return;
  }
  const std::string token{trim(read(sources_.token))};
  if (token.empty() || !is_free_of_controls(token)) {
    throw Error{Errc::invalid_config, role(sources_.token) + " must hold a token on one line, and nothing else."};
  }
  credential_.authorization = "Bearer " + token;
}

std::string StoredCredentials::role(const NamedSource& setting) const {
  const auto& file = setting.source.file;
  const auto& inline_name = setting.inline_name.empty() ? setting.name : setting.inline_name;
  return sources_.origin + ": " + (file.empty() ? inline_name : setting.name + " " + quote(file.string()));
}

std::string StoredCredentials::read(const NamedSource& setting) const {
  const auto& file = setting.source.file;
  if (file.empty()) {
    return decode_text(setting.source.text);
  }
  // The usual slip is to paste the contents where the path belongs, and those must not be repeated.
  const auto refuse = [&](const std::string& cause) {
    return Error{Errc::invalid_config, sources_.origin + ": " + setting.name + cause};
  };
  const bool is_token = &setting == &sources_.token;
  constexpr std::size_t longest_file_name = 255;
  if (file.string().find("-----BEGIN") != std::string::npos ||
      file.string().find("LS0tLS1CRUdJTi") != std::string::npos ||
      file.filename().string().size() > longest_file_name) {
    throw refuse(" holds data, not a path. " + (setting.inline_name.empty() ? "Save it, and name that file."
                                                                            : "Move that to " + setting.inline_name +
                                                                                  (is_token ? "." : ", in base64.")));
  }
  constexpr std::size_t shortest_token = 20;
  if (std::error_code ignored;
      is_token && file.filename().string().size() >= shortest_token && !std::filesystem::exists(file, ignored)) {
    throw refuse(" names no file in " + quote(file.parent_path().string()) +
                 ". Check the path, or if it is the token itself, move that to " + setting.inline_name + ".");
  }
  try {
    return read_text_file(file, setting.name);
  } catch (const Error& error) {
    throw Error{Errc::invalid_config, sources_.origin + ": " + error.what()};
  }
}

}  // namespace leasehold::detail
