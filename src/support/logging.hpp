#pragma once

#include <leasehold/log.hpp>

#include <initializer_list>
#include <string_view>

namespace leasehold::detail {

inline void log(const Logger& logger, LogLevel level, std::string_view message,
                std::initializer_list<LogField> fields = {}) {
  if (level >= logger.level && logger.hook) {
    logger.hook({level, message, {fields.begin(), fields.size()}});
  }
}

}  // namespace leasehold::detail
