#include "support/alarm_queue.hpp"

#include "catch.hpp"

#include <boost/asio/io_context.hpp>

#include <optional>
#include <stdexcept>

namespace test {
namespace {

using namespace std::chrono_literals;
using leasehold::Operation;
using leasehold::detail::AlarmQueue;

TEST_CASE("alarms on one timer come in order, and those that are cancelled neither come nor count as work") {
  boost::asio::io_context io;
  AlarmQueue alarms;
  std::string order;
  Operation distant = alarms.after(io.get_executor(), std::chrono::nanoseconds::max(), [&] { order += "never"; });
  Operation cancelled = alarms.after(io.get_executor(), 0ms, [&] { order += "cancelled"; });
  const Operation first = alarms.after(io.get_executor(), 1ms, [&] {
    order += "1";
    throw std::runtime_error{"from an alarm"};
  });
  const Operation second = alarms.after(io.get_executor(), 2ms, [&] {
    order += "2";
    distant = {};
  });
  cancelled = {};
  CHECK_THROWS_WITH(io.run(), "from an alarm");
  io.run();
  CHECK(order == "12");
}

TEST_CASE("a context that is destroyed frees the handlers of its alarms") {
  AlarmQueue alarms;
  const auto held = std::make_shared<int>();
  std::optional<boost::asio::io_context> io{std::in_place};
  const Operation alarm = alarms.after(io->get_executor(), 1h, [held] {});
  CHECK(held.use_count() == 2);
  io.reset();
  CHECK(held.use_count() == 1);
}

}  // namespace
}  // namespace test
