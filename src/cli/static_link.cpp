// Only for LEASEHOLD_STATIC, whose command runs on other distributions than the one that built it.

#include <nss.h>

namespace leasehold::cli {
namespace {

/// These two are built into glibc. Any other that nsswitch.conf names, such as mdns, it would load from the host.
[[gnu::constructor]] void use_built_in_resolvers() { ::__nss_configure_lookup("hosts", "files dns"); }

}  // namespace
}  // namespace leasehold::cli
