#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace test {

/// Polls `condition`. The limit only keeps a failing test from hanging.
[[nodiscard]] bool eventually(const std::function<bool()>& condition,
                              std::chrono::seconds limit = std::chrono::seconds{60});

/// The diagnostic of the leasehold::Error that `code` throws, or "no error".
std::string error_from(const std::function<void()>& code);

std::size_t occurrences(std::string_view text, std::string_view part);
std::string replaced(std::string text, std::string_view part, std::string_view by);
std::string read_file(const std::filesystem::path& path);

/// Empty if it is neither in KUBEBUILDER_ASSETS nor on PATH.
std::filesystem::path find_program(const std::string& name);

/// A folder that goes when the test ends.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::string operator/(const std::string& name) const { return (path_ / name).string(); }

  /// Replaces the file in one step, and returns its path.
  std::string write(const std::string& name, std::string_view text) const;           // NOLINT(modernize-use-nodiscard)
  std::string write_script(const std::string& name, const std::string& body) const;  // NOLINT(modernize-use-nodiscard)

 private:
  std::filesystem::path path_;
};

/// Sets a variable, or with no value unsets it, until the end of the scope.
class Variable {
 public:
  Variable(std::string name, const std::optional<std::string>& value);
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable();

 private:
  std::string name_;
  std::optional<std::string> previous_;
};

}  // namespace test
