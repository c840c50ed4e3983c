#pragma once

#include <leasehold/log.hpp>

#include <initializer_list>
#include <string>
#include <string_view>

namespace leasehold::detail {

/// Queues `text` for standard error, as log_to_stderr() does.
void write_to_stderr(std::string text);

/// Waits a little for what is queued.
void flush_stderr();

inline void log(const Logger& logger, LogLevel level, std::string_view message,
                std::initializer_list<LogField> fields = {}) {
  if (level >= logger.level && logger.hook) {
    logger.hook({level, message, {fields.begin(), fields.size()}});
  }
}

}  // namespace leasehold::detail
