#pragma once

#include <leasehold/elector.hpp>

namespace test {

inline leasehold::Options me() { return {.identity = "me", .logger = {.level = leasehold::LogLevel::off}}; }

}  // namespace test
