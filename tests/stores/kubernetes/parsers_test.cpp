#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/text.hpp>
#include <leasehold/kubernetes/lease_candidate.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "fuzz/targets.hpp"
#include "http/proxy_choice.hpp"
#include "lease_text.hpp"
#include "stores/common/names.hpp"
#include "support/json.hpp"
#include "support/rfc3339.hpp"

namespace test {
namespace {

using namespace leasehold::detail;
namespace core = leasehold::core;
using core::detail::Random;
using leasehold::format_duration;
using leasehold::parse_duration;

std::string mutated(std::string text, Random& random) {
  for (auto edits = random.below(4); edits > 0 && !text.empty(); --edits) {
    const auto at = random.below(text.size());
    switch (random.below(4)) {
      case 0: text[at] = static_cast<char>(random.next()); break;
      case 1: text[at] = text[random.below(text.size())]; break;
      case 2: text.erase(at, 1 + random.below(4)); break;
      default: text.insert(at, text.substr(random.below(text.size()), 1 + random.below(8)));
    }
  }
  return text;
}

TEST_CASE("every parser keeps its properties on damaged input") {
  Random random{1};
  for (const auto& target : fuzz_targets()) {
    int accepted = 0;
    for (int round = 0; round < 1500; ++round) {
      const auto input = mutated(std::string{target.examples.at(random.below(target.examples.size()))}, random);
      CAPTURE(target.name, input);
      accepted += target.check(input) ? 1 : 0;
    }
    CAPTURE(target.name, accepted);
    CHECK((accepted > 100 && accepted < 1500));
  }
}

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

TEST_CASE("durations are written as Go writes them") {
  CHECK(parse_duration("1m30s") == 90s);
  CHECK(parse_duration("1.5h") == 90min);
  CHECK(parse_duration(".5ms") == 500us);
  CHECK(parse_duration("0") == 0s);
  CHECK(format_duration(90500ms) == "1m30.5s");
  CHECK(format_duration(1500us) == "1.5ms");
  for (const char* text : {"", "15", "s", "1d", "1 s", "1s1", ".s", "--1s", "9223372037s", "9223372036s1s"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_duration(text));
  }
}

TEST_CASE("times are RFC 3339") {
  CHECK(format_time(core::WallTime{1'000'000'000'000'001us}) == "2001-09-09T01:46:40.000001Z");
  CHECK(parse_time("2001-09-09T03:16:40.0000019+01:30") == core::WallTime{1'000'000'000'000'001us});
  for (const char* text :
       {"", "2001-02-29T00:00:00Z", "2001-09-09T24:00:00Z", "2001-09-09T01:46:40", "2001-09-09T01:46:40.Z"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_time(text));
  }
}

constexpr std::string_view foreign_lease = R"({"kind":"Lease","future":1,"metadata":{"name":"x","uid":"u",
  "resourceVersion":"7","labels":{"team":"a"},"annotations":{"note":"b"},"finalizers":["c"],"managedFields":[{}],
  "ownerReferences":[{"name":"d"}]},"spec":{"acquireTime":null,"strategy":"example.com/e","preferredHolder":"f","newer":2}})";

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

TEST_CASE("a candidate is validated by the server's rules") {
  const auto refusal = [](const leasehold::LeaseCandidate& candidate) {
    return error_from([&] { validate(candidate); });
  };
  for (const char* version :
       {"", "1.2", "v1.2.0", "01.2.0", "1.2.0.0", "1.2.0-", "1.2.0-01", "1.2.0+", "1.2.0 ", "1.-2.0"}) {
    CHECK_THAT(refusal({.binary_version = version}), contains("is not a strict semantic version"));
  }
  const std::array rising{"0.0.1", "1.2.0-2", "1.2.0-10", "1.2.0-rc", "1.2.0-rc.1+x-y", "1.2.0", "1.10.0"};
  for (std::size_t index = 1; index < rising.size(); ++index) {
    CHECK(refusal({.binary_version = rising.at(index), .emulation_version = rising.at(index - 1)}) == "no error");
    CHECK_THAT(refusal({.binary_version = rising.at(index - 1), .emulation_version = rising.at(index)}),
               contains("is later than"));
  }
  CHECK_THAT(refusal({.binary_version = "0.0.0"}), contains("0.0.1 or later"));
  CHECK(refusal({.name = "Pod_A.1", .binary_version = "1.0.0", .strategy = "example.com/Mine"}) == "no error");
  CHECK_THAT(refusal({.name = "a/b", .binary_version = "1.0.0"}), contains("cannot name a LeaseCandidate"));
  CHECK_THAT(refusal({.name = "..", .binary_version = "1.0.0"}), contains("cannot name a LeaseCandidate"));
  CHECK_THAT(refusal({.binary_version = "1.0.0", .strategy = "Newest"}), contains("is unknown"));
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
  CHECK_FALSE(decode_watch_event(R"({"type":"BOOKMARK","object":{"kind":"Lease","spec":{}}})", lease_x).snapshot);
  const auto deleted =
      decode_watch_event(R"({"type":"DELETED","object":)" + std::string{foreign_lease} + "}", lease_x).snapshot;
  CHECK((deleted && !deleted->record && deleted->missing_at == 7));
}

TEST_CASE("names follow the server's rules") {
  CHECK_NOTHROW(check_lease_name("a-1.b." + std::string(247, 'c')));
  for (const std::string& name :
       std::vector<std::string>{"", "A", "a_b", "-a", "a.", "a..b", "a/../b", "a?x", std::string(254, 'a')}) {
    CHECK_THROWS_WITH(check_lease_name(name), contains("is not a valid Lease name. Use"));
  }
  CHECK_THROWS_WITH(check_namespace_name("a.b"), contains("is not a valid namespace"));
}

TEST_CASE("URLs are read as kubectl reads them") {
  using Scheme = http::Url::Scheme;
  const auto url = [](std::string_view text) { return http::parse_url(text, "server"); };
  CHECK(url("HTTPS://H/k8s/c%2F1/?q") == http::Url{Scheme::https, "", "h", 443, "/k8s/c%2F1"});
  CHECK(url("https://[::1]:6443/").authority() == "[::1]:6443");
  CHECK(url("https://h:443").authority() == "h");
  CHECK(url("h:6443") == http::Url{Scheme::http, "", "h", 6443, ""});
  CHECK(url("socks5://u:p%40@h") == http::Url{Scheme::socks5, "u:p@", "h", 1080, ""});
  for (const char* text : {"https://", "ftp://h", "https://::1", "https://[h]", "https://h:0", "https://h:65536",
                           "https://h/%zz", "https://h/a\r\nb", "http://u:secret/x@h"}) {
    CAPTURE(text);
    CHECK_THROWS_WITH(url(text), contains("server is not a usable URL") && !contains("secret"));
  }
}

TEST_CASE("NO_PROXY is read as Go reads it") {
  const auto exempt = [](std::string_view host, std::string_view list) {
    return http::is_exempt_from_proxy(http::parse_url("https://" + std::string{host}, ""), list);
  };
  CHECK(exempt("a.com", "x, A.com "));
  CHECK(exempt("b.a.com", "a.com"));
  CHECK(exempt("b.a.com", "*.a.com"));
  CHECK(exempt("a.com", "a.com:443"));
  CHECK(exempt("10.200.0.1", "10.128.0.0/9"));
  CHECK(exempt("[fd00::1]", "fd00:0::1"));
  CHECK(exempt("[fd00::1]", "[fd00::1]:443"));
  CHECK(exempt("[fd00::1]", "fd00::/8"));
  CHECK(exempt("a.com", "/,:,*"));
  CHECK((exempt("localhost", "") && exempt("127.0.0.2", "") && exempt("[::1]", "")));
  CHECK_FALSE(exempt("a.com", ".a.com"));
  CHECK_FALSE(exempt("ba.com", "a.com"));
  CHECK_FALSE(exempt("a.com", "a.com:80,,"));
  CHECK_FALSE(exempt("10.127.0.1", "10.128.0.0/9,0.1,10.0.0.0/33"));
}

TEST_CASE("the proxy comes from the variable for the server's scheme, upper case first") {
  const Variable upper{"HTTPS_PROXY", "upper:3128"};
  const Variable lower{"https_proxy", "lower:3128"};
  const Variable plain_upper{"HTTP_PROXY", std::nullopt};
  const Variable plain_lower{"http_proxy", std::nullopt};
  const Variable exempt_upper{"NO_PROXY", std::nullopt};
  const Variable exempt_lower{"no_proxy", "direct"};
  const auto proxy_for = [](std::string_view server) {
    return http::proxy_from_environment(http::parse_url(server, "")).value_or(http::Url{}).host;
  };
  CHECK(proxy_for("https://api") == "upper");
  CHECK(proxy_for("http://api").empty());
  CHECK(proxy_for("https://direct").empty());
}

}  // namespace
}  // namespace test
