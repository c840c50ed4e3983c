#pragma once

#include <filesystem>
#include <string>

namespace leasehold {

/// Certificates or a key in PEM: a file, which is read again as it rotates, or the text itself. Not both.
struct PemSource {
  std::filesystem::path file{};  ///< Leave it empty if `text` is set.
  std::string text{};            ///< Leave it empty if `file` is set.

  /// Whether neither is set.
  [[nodiscard]] bool empty() const { return file.empty() && text.empty(); }
};

}  // namespace leasehold
