#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::detail {

/// Conditions on labels, with commas between: `k`, `!k`, `k=v`, `k==v`, `k!=v`, `k>1`, `k<1`, `k in (v,w)` and
/// `k notin (v,w)`.
class LabelSelector {
 public:
  /// Throws Error with Errc::invalid_options.
  explicit LabelSelector(std::string_view text);

  [[nodiscard]] bool matches(const std::map<std::string, std::string>& labels) const;

 private:
  enum class Test : std::uint8_t { present, absent, among, not_among, above, below };

  struct Condition {
    std::string key{};
    Test test = Test::present;
    std::vector<std::string> values{};
  };

  /// Returns whether `text` is a condition.
  bool add(std::string_view text);

  std::vector<Condition> conditions_;
};

}  // namespace leasehold::detail
