#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/options.hpp>

#include "support/entropy.hpp"
#include "support/strings.hpp"

#include <unistd.h>

#include <array>

namespace leasehold {

std::string default_identity() {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789-.";
  constexpr std::size_t alphanumerics = 36;
  constexpr int suffix_length = 8;

  std::array<char, 256> host{};
  std::string identity = ::gethostname(host.data(), host.size() - 1) == 0 ? detail::lower_case(host.data()) : "";
  std::erase_if(identity, [&](char letter) { return allowed.find(letter) == std::string_view::npos; });
  identity += identity.empty() ? "replica-" : "-";
  core::detail::Random random{detail::random_seed()};
  for (int count = 0; count < suffix_length; ++count) {
    identity += allowed[random.below(alphanumerics)];
  }
  return identity;
}

}  // namespace leasehold
