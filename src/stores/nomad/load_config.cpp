#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>
#include <leasehold/nomad/config.hpp>

#include "support/strings.hpp"
#include "support/text_file.hpp"

#include <set>

namespace leasehold::nomad {
namespace {

std::string setting(const char* name) { return std::string{detail::trim(detail::environment(name))}; }

bool is_present(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool skips_verification() {
  const auto value = detail::lower_case(setting("NOMAD_SKIP_VERIFY"));
  if (value.empty() || value == "0" || value == "f" || value == "false") {
    return false;
  }
  if (value != "1" && value != "t" && value != "true") {
    throw Error{Errc::invalid_config, "NOMAD_SKIP_VERIFY is " + quote(value) + ". Set it to true or false."};
  }
  return true;
}

std::string roots_in(const std::filesystem::path& folder) {
  std::error_code error;
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator{folder, error}) {
    if (std::error_code ignored; entry.is_regular_file(ignored)) {
      files.insert(entry.path());
    }
  }
  if (files.empty()) {
    throw Error{Errc::invalid_config, "NOMAD_CAPATH " + quote(folder.string()) + " holds no file" +
                                          (error ? " (" + error.message() + ")" : "") +
                                          ". Name a folder of PEM files."};
  }
  std::string roots;
  for (const auto& file : files) {
    roots += detail::read_text_file(file, "the file of NOMAD_CAPATH") + "\n";
  }
  return roots;
}

/// Inside a task, returns whether that is the Task API.
bool find_address(Config& config, const std::filesystem::path& secrets) {
  if (!setting("NOMAD_ADDR").empty()) {
    config.address = setting("NOMAD_ADDR");
  } else if (!setting("NOMAD_UNIX_ADDR").empty()) {
    config.address = setting("NOMAD_UNIX_ADDR");
  } else if (!secrets.empty() && is_present(secrets / "api.sock")) {
    config.address = "unix://" + std::filesystem::absolute(secrets / "api.sock").string();
  } else if (!secrets.empty()) {
    throw Error{Errc::invalid_config, "this task has no " + quote((secrets / "api.sock").string()) +
                                          ", which Nomad leaves out when the path is too long. Shorten the task's "
                                          "name or the client's data_dir, or set NOMAD_ADDR."};
  }
  const std::filesystem::path socket = config.address.starts_with("unix://") ? config.address.substr(7) : "";
  std::error_code ignored;
  return setting("NOMAD_ADDR").empty() || config.address == setting("NOMAD_UNIX_ADDR") ||
         std::filesystem::equivalent(socket, secrets / "api.sock", ignored);
}

/// A NOMAD_TOKEN that the user has set for an address of their own is not the workload's, and wins.
void find_workload_token(Config& config, const std::filesystem::path& secrets, bool uses_task_api) {
  for (const char* name : {"nomad_leasehold.jwt", "nomad_token"}) {
    const auto file = secrets / name;
    if (is_present(file) && (uses_task_api || config.token.empty() ||
                             detail::trim(detail::read_text_file(file, "the workload's token")) == config.token)) {
      config.token_file = std::filesystem::absolute(file);
      return;
    }
  }
  if (uses_task_api && config.token.empty()) {
    throw Error{Errc::invalid_config,
                "this task has no token, which the Task API always wants. Add `identity { file = true }` to it."};
  }
}

}  // namespace

Config load_config(const ConfigSource& source) {
  Config config{.region = setting("NOMAD_REGION"),
                .token = setting("NOMAD_TOKEN"),
                .certificate_authority = {.file = setting("NOMAD_CACERT")},
                .client_certificate = {.file = setting("NOMAD_CLIENT_CERT")},
                .client_key = {.file = setting("NOMAD_CLIENT_KEY")},
                .tls_server_name = setting("NOMAD_TLS_SERVER_NAME"),
                .insecure_skip_tls_verify = skips_verification(),
                .http_auth = setting("NOMAD_HTTP_AUTH")};
  if (!source.namespace_name.empty()) {
    config.namespace_name = source.namespace_name;
  } else if (!setting("NOMAD_NAMESPACE").empty()) {
    config.namespace_name = setting("NOMAD_NAMESPACE");
  }
  if (config.certificate_authority.empty() && !setting("NOMAD_CAPATH").empty()) {
    config.certificate_authority.text = roots_in(setting("NOMAD_CAPATH"));
  }
  const std::filesystem::path secrets = setting("NOMAD_SECRETS_DIR");
  const bool uses_task_api = find_address(config, secrets);
  if (!secrets.empty()) {
    find_workload_token(config, secrets, uses_task_api);
  }
  return config;
}

}  // namespace leasehold::nomad
