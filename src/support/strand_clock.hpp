#pragma once

#include <leasehold/clock.hpp>

#include "support/async.hpp"

#include <memory>

namespace leasehold::detail {

/// As Clock::system(), but its alarms on `strand` share one timer. The reference is weak since a Term keeps its clock,
/// and may outlive the strand's context.
std::shared_ptr<Clock> make_strand_clock(std::weak_ptr<const Executor> strand);

}  // namespace leasehold::detail
