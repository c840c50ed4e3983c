#include "lock_driver.hpp"

#include <boost/asio/executor_work_guard.hpp>

#include <stdexcept>

namespace test {
namespace {

core::Snapshot snapshot_in(const core::Reply& reply) {
  if (const auto* failure = std::get_if<core::Failure>(&reply)) {
    throw std::runtime_error{"the request failed: " + failure->diagnostic};
  }
  return std::get<core::Snapshot>(reply);
}

}  // namespace

void run_until(boost::asio::io_context& io, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  io.restart();
  const auto work = boost::asio::make_work_guard(io);
  while (!condition()) {
    io.run_one_for(std::chrono::milliseconds{10});
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error{"what the test waits for has not happened"};
    }
  }
}

core::Reply LockDriver::await(const std::function<leasehold::Operation(leasehold::Lock::Handler)>& start) {
  std::vector<core::Reply> replies;
  const auto operation = start([&](core::Reply reply) { replies.push_back(std::move(reply)); });
  if (!replies.empty()) {
    throw std::runtime_error{"the handler was called inline"};
  }
  run_until(io_, [&] { return !replies.empty(); });
  return replies.front();
}

core::Reply LockDriver::read() {
  return await([&](auto handler) { return lock_->read(delivery_, std::move(handler)); });
}

core::Reply LockDriver::write(const core::Record& record) {
  return await([&](auto handler) { return lock_->write(record, delivery_, std::move(handler)); });
}

core::Reply LockDriver::erase(const core::Record& record) {
  return await([&](auto handler) { return lock_->erase(record, delivery_, std::move(handler)); });
}

core::Reply LockDriver::watch() {
  events_.clear();
  watch_ = lock_->watch(delivery_, [this](core::Reply reply) { events_.push_back(std::move(reply)); });
  return next_event();
}

core::Reply LockDriver::next_event() {
  run_until(io_, [&] { return !events_.empty(); });
  auto event = std::move(events_.front());
  events_.pop_front();
  return event;
}

core::Record record_in(const core::Reply& reply) {
  const auto record = snapshot_in(reply).record;
  if (!record) {
    throw std::runtime_error{"the Lease is missing"};
  }
  return *record;
}

core::Failure failure_in(const core::Reply& reply) {
  if (const auto* failure = std::get_if<core::Failure>(&reply)) {
    return *failure;
  }
  throw std::runtime_error{"the request did not fail"};
}

bool is_missing(const core::Reply& reply) { return !snapshot_in(reply).record; }

}  // namespace test
