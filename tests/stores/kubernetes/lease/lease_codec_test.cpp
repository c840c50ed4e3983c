#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/text.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "lease_text.hpp"
#include "support/json.hpp"

namespace test {
namespace {

using namespace leasehold::detail;
namespace core = leasehold::core;
using core::detail::Random;
using leasehold::format_duration;
using leasehold::parse_duration;

constexpr std::string_view foreign_lease = R"({"kind":"Lease","future":1,"metadata":{"name":"x","uid":"u",
  "resourceVersion":"7","labels":{"team":"a"},"annotations":{"note":"b"},"finalizers":["c"],"managedFields":[{}],
  "ownerReferences":[{"name":"d"}]},"spec":{"acquireTime":null,"strategy":"example.com/e","preferredHolder":"f","newer":2}})";

TEST_CASE("random durations, times and Leases survive a round trip") {
  Random random{2};
  const auto some_time = [&] {
    return core::WallTime{std::chrono::microseconds{random.below(250'000'000'000'000'000)}};
  };
  const auto perhaps = [&](auto value) { return random.below(4) == 0 ? std::nullopt : std::optional{value}; };
  for (int round = 0; round < 500; ++round) {
    const std::chrono::nanoseconds duration{random.next() >> (1 + random.below(63))};
    REQUIRE(parse_duration(format_duration(duration)) == duration);
    const std::chrono::seconds seconds{1 + random.below(2'147'483'647)};
    const core::Record record{
        "uid",
        random.next() | 1U,
        {"\"\\\n" + std::to_string(round), perhaps(seconds), perhaps(some_time()), perhaps(some_time()), perhaps(round),
         perhaps(std::string{"example.com/x"}), perhaps(std::string{"b"})},
        perhaps(core::Mark{random.next(), seconds, some_time()})};
    auto again = lease_from(encode_lease(record, "x"));
    again.rest.clear();
    REQUIRE(again == record);
  }
}

TEST_CASE("a Lease goes back with all that others put in it") {
  auto expected = parse_json(foreign_lease);
  expected["apiVersion"] = "coordination.k8s.io/v1";
  expected["metadata"].erase("managedFields");
  expected["spec"].erase("acquireTime");
  expected["spec"]["holderIdentity"] = "";
  CHECK(encode_lease(lease_from(foreign_lease), "x") == to_text(expected));
}

TEST_CASE("annotations are stored in format 1, and what a later format adds is ignored and kept") {
  const core::Record record{.uid = "u",
                            .version = 1,
                            .mark = core::Mark{0xabc, 15s, core::WallTime{1s}, 2, true},
                            .successor = core::Successor{"b", 3, 0xdef},
                            .step_down = core::WallTime{1s}};
  auto lease = parse_json(encode_lease(record, "x"));
  Json& annotations = lease["metadata"]["annotations"];
  CHECK(
      annotations["leasehold/holder"] ==
      R"({"acquireTime":"1970-01-01T00:00:01.000000Z","coordinated":true,"instance":"abc","leaseDurationSeconds":15,"priority":2})");
  CHECK(annotations["leasehold/successor"] == R"({"identity":"b","instance":"def","priority":3})");
  CHECK(annotations["leasehold/step-down"] == R"({"acquireTime":"1970-01-01T00:00:01.000000Z"})");

  for (Json& text : annotations) {
    text = replaced(text, "{", R"({"later":[1],)");
  }
  const auto later = lease_from(to_text(lease));
  CHECK((later.mark == record.mark && later.successor == record.successor && later.step_down == record.step_down));
  CHECK(encode_lease(later, "x") == to_text(lease));

  for (Json& text : annotations) {
    text = "garbled";
  }
  const auto garbled = lease_from(to_text(lease));
  CHECK_FALSE((has_live_mark(garbled) || garbled.successor || garbled.step_down));
}

TEST_CASE("what is not our Lease is refused") {
  const auto refusal = [](std::string_view part, std::string_view by) {
    return error_from([&] { lease_from(replaced(std::string{foreign_lease}, part, by)); });
  };
  CHECK_THAT(refusal(foreign_lease, "{}"), contains("not a Lease"));
  CHECK_THAT(refusal("2}}", ""), contains("cut short"));
  CHECK_THAT(refusal(R"("x")", R"("y")"), contains("name"));
  CHECK_THAT(refusal("null", R"("soon")"), contains("acquireTime"));
  CHECK_THAT(refusal(R"("newer":2)", R"("leaseDurationSeconds":1.5)"), contains("leaseDurationSeconds"));
  CHECK_THAT(refusal(R"("7")", R"("18446744073709551616")"), contains("not a 64-bit number"));
  CHECK_THAT(refusal("null", std::string(1'000'000, '[')), contains("limit of 64 levels"));
  CHECK(refusal(R"("b")", '"' + std::string(1000, '[') + '"') == "no error");
}

TEST_CASE("a bookmark is not a release, and a deletion is not a renewal") {
  leasehold::detail::ObjectParser parser;
  CHECK_FALSE(
      decode_watch_event(R"({"type":"BOOKMARK","object":{"kind":"Lease","spec":{}}})", lease_x, parser).snapshot);
  const auto deleted =
      decode_watch_event(R"({"type":"DELETED","object":)" + std::string{foreign_lease} + "}", lease_x, parser).snapshot;
  CHECK((deleted && !deleted->record && deleted->missing_at == 7));
}

TEST_CASE("a write's reply and its watch event are parsed once, and no other text is taken for them") {
  leasehold::detail::ObjectParser parser;
  const auto heard = [&](const std::string& object, const leasehold::detail::Expected& expected = lease_x) {
    const auto line = R"({"type":"MODIFIED","object":)" + object + "}";
    return decode_watch_event(line, expected, parser).snapshot.value().record.value();
  };
  const std::string text{foreign_lease};
  const auto replied = decode_object(text + "\n", lease_x, parser);
  CHECK(heard(text) == replied);
  CHECK_THROWS_WITH(heard(text, {"Lease", "y"}), contains("name"));
  CHECK(heard(text + R"(,"later":{})")->json == replied->json);
  CHECK(heard(R"({"new":1,)" + text.substr(1))->json["new"] == 1);
}

}  // namespace
}  // namespace test
