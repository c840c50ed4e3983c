#include "stores/file/versions.hpp"

#include <leasehold/operation.hpp>

#include "support/entropy.hpp"
#include "support/strings.hpp"

#include <algorithm>
#include <set>

namespace leasehold::detail {
namespace {

constexpr std::size_t largest_version_bytes = std::size_t{4} << 20U;

/// The N of `N.json`, or 0.
core::Version version_named(std::string_view name) {
  const auto version = parse_integer<core::Version>(name.substr(0, name.find('.'))).value_or(0);
  return name == Versions::name_of(version) ? version : 0;
}

/// The N of `.N-RANDOM`, or 0.
core::Version draft_named(std::string_view name) {
  return name.starts_with('.') ? parse_integer<core::Version>(name.substr(1, name.find('-') - 1)).value_or(0) : 0;
}

}  // namespace

core::Version Versions::highest_version() const {
  core::Version highest = 0;
  // A listing that a pause interrupts can miss both a version and the one that replaces it.
  for (int listing = 0; listing < 3 && highest == 0; ++listing) {
    for (const auto& name : folder_.list()) {
      highest = std::max(highest, version_named(name));
    }
  }
  return highest;
}

std::optional<Versions::File> Versions::highest() const {
  const core::Version version = highest_version();
  if (version == 0) {
    return std::nullopt;
  }
  return File{version, folder_.read(folder_.open(name_of(version), O_RDONLY), largest_version_bytes)};
}

bool Versions::append(core::Version expected, std::string_view text) const {
  const auto name = "." + std::to_string(expected + 1) + "-" + to_hex(random_seed());
  const Descriptor draft = folder_.create(name);
  const Operation tidy{[&] { folder_.remove(name); }};
  if (highest_version() != expected) {
    return false;
  }
  folder_.write(draft, text);
  folder_.sync(draft);
  if (::linkat(folder_.descriptor(), name.c_str(), folder_.descriptor(), name_of(expected + 1).c_str(), 0) != 0) {
    if (errno != EEXIST && errno != ENOENT) {
      folder_.fail(errno);
    }
    return false;
  }
  folder_.sync();
  return true;
}

void Versions::prune(core::Version kept) const {
  std::set<core::Version> old;
  for (const auto& name : folder_.list()) {
    if (const auto draft = draft_named(name); draft != 0 && (draft <= kept || kept == 0) && !folder_.remove(name)) {
      return;
    }
    if (const auto version = version_named(name); version != 0 && version < kept) {
      old.insert(version);
    }
  }
  // The lowest first, so that an old one never becomes the highest.
  for (const core::Version version : old) {
    if (!folder_.remove(name_of(version))) {
      return;
    }
  }
}

}  // namespace leasehold::detail
