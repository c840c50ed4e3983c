#include "support/cpu_throttling.hpp"

#include "support/descriptor.hpp"
#include "support/strings.hpp"

#include <array>
#include <atomic>
#include <string>

namespace leasehold::detail {
namespace {

/// The rest of the line that begins with `key`, or empty.
std::string kernel_value(const std::string& path, const std::string& key) {
  const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  std::array<char, 2048> text{'\n'};
  const auto count = file ? ::read(file.get(), &text[1], text.size() - 1) : 0;
  const std::string_view lines{text.data(), count < 0 ? 0 : static_cast<std::size_t>(count) + 1};
  const auto at = lines.find("\n" + key);
  const auto rest = at == std::string_view::npos ? std::string_view{} : lines.substr(at + 1 + key.size());
  return std::string{rest.substr(0, rest.find('\n'))};
}

}  // namespace

std::chrono::nanoseconds read_cpu_throttling(const std::string& root) {
  const auto groups = root + "/sys/fs/cgroup";
  const auto own = groups + kernel_value(root + "/proc/self/cgroup", "0::");
  if (const auto time_us = parse_integer<std::int64_t>(kernel_value(own + "/cpu.stat", "throttled_usec "))) {
    return std::chrono::microseconds{*time_us};
  }
  // Version 1, where a container sees its own group at the top.
  return std::chrono::nanoseconds{
      parse_integer<std::int64_t>(kernel_value(groups + "/cpu/cpu.stat", "throttled_time ")).value_or(0)};
}

std::chrono::nanoseconds recent_cpu_throttling() {
  using Time = std::chrono::steady_clock;
  static std::atomic<Time::time_point> stale_at;
  static std::atomic<std::chrono::nanoseconds> reading;
  if (const auto now = Time::now(); now >= stale_at.load()) {
    reading = read_cpu_throttling();
    stale_at = now + std::chrono::milliseconds{500};
  }
  return reading;
}

}  // namespace leasehold::detail
