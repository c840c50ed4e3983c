#include <leasehold/core/detail/membership/membership_machine.hpp>

#include "core/story.hpp"

namespace test {
namespace {

using core::detail::MembershipMachine;

TEST_CASE("rule 23: a deletion that goes unanswered is repeated on a fresh connection, though the watch works") {
  MembershipMachine roster{leasehold::Timings{}, 1s, 1};
  core::Now now{};
  const auto watch = std::get<MembershipMachine::WatchAll>(roster.tick(now).at(0)).id;
  const core::Sighting emptied{"gone", {core::Record{.uid = "a", .version = 1}}};
  static_cast<void>(roster.on_event(now, watch, emptied));
  static_cast<void>(roster.on_event(now, watch, core::Listed{}));

  const auto next_deletion = [&] {
    for (int seconds = 0; seconds < 60; ++seconds) {
      now.elapsed += 1s;
      for (const auto& output : roster.on_event(now, watch, emptied)) {
        if (const auto* collect = std::get_if<MembershipMachine::Collect>(&output)) {
          return *collect;
        }
      }
    }
    FAIL("nothing is deleted");
    return MembershipMachine::Collect{};
  };
  const auto first = next_deletion();
  CHECK_FALSE(first.delivery.fresh_connection);
  static_cast<void>(roster.on_reply(now, first.id, core::Failure{leasehold::Errc::timed_out}));
  const auto second = next_deletion();
  CHECK(second.delivery.fresh_connection);
  static_cast<void>(roster.on_reply(now, second.id, core::Failure{leasehold::Errc::forbidden}));
  const auto third = next_deletion();
  CHECK(third.delivery.fresh_connection);
  static_cast<void>(roster.on_reply(now, third.id, core::Failure{leasehold::Errc::conflict}));
  CHECK_FALSE(next_deletion().delivery.fresh_connection);
}

}  // namespace
}  // namespace test
