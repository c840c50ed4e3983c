#pragma once

#include <leasehold/lock.hpp>

#include "support/async.hpp"

#include <utility>

namespace leasehold::detail {

/// Answers a request that need not be sent, though never inline.
inline Operation answer_soon(const Executor& executor, Lock::Handler handler, core::Reply reply) {
  return after(executor, {}, [handler = std::move(handler), reply = std::move(reply)] { handler(reply); });
}

}  // namespace leasehold::detail
