// Only for a build that carries OpenSSL, and so runs on other distributions than the one that made it. The linker's
// --wrap sends calls here, which leaves alone the environment that a child process gets.

#include <unistd.h>

#include <algorithm>
#include <array>

namespace leasehold::detail {

void* refuse_module(const char* path, int flags) asm("__wrap_dlopen");
const char* system_roots_file() asm("__wrap_X509_get_default_cert_file");
const char* system_roots_folders() asm("__wrap_X509_get_default_cert_dir");

/// An OpenSSL provider or engine of the host's would bring a second OpenSSL, or libc, into the process.
void* refuse_module(const char* /*path*/, int /*flags*/) { return nullptr; }

const char* system_roots_file() {
  static constexpr std::array bundles{"/etc/ssl/certs/ca-certificates.crt",  // Debian, Ubuntu, Alpine, Arch
                                      "/etc/pki/tls/certs/ca-bundle.crt",    // Red Hat, Amazon Linux
                                      "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora
                                      "/etc/ssl/ca-bundle.pem",                             // SUSE
                                      "/etc/ssl/cert.pem"};
  const auto* found = std::ranges::find_if(bundles, [](const char* path) { return ::access(path, R_OK) == 0; });
  return found == bundles.end() ? bundles.front() : *found;
}

const char* system_roots_folders() { return "/etc/ssl/certs:/etc/pki/tls/certs"; }

}  // namespace leasehold::detail
