#include <leasehold/core/text.hpp>
#include <leasehold/log.hpp>

#include <cstdio>

namespace leasehold {

std::string_view to_string(LogLevel level) {
  switch (level) {
    case LogLevel::debug: return "debug";
    case LogLevel::info: return "info";
    case LogLevel::warning: return "warning";
    case LogLevel::error: return "error";
    case LogLevel::off: break;
  }
  return "off";
}

std::string to_string(const LogEntry& entry) {
  std::string line{entry.message};
  for (const auto& [key, value] : entry.fields) {
    const bool plain = !value.empty() && value.find_first_of(" \"=\\") == std::string_view::npos;
    line.append(" ").append(key).append("=").append(plain ? std::string{value} : quote(value));
  }
  return line;
}

void log_to_stderr(const LogEntry& entry) {
  // One call, so that lines from several threads do not mix.
  const auto line = "leasehold: " + std::string{to_string(entry.level)} + ": " + to_string(entry) + "\n";
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

}  // namespace leasehold
