#include <leasehold/kubernetes/lease_directory.hpp>
#include <leasehold/membership.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "fake_server.hpp"

namespace test {
namespace {

TEST_CASE("a collector needs a selector") {
  const FakeServer server;
  const Connected client{server.config()};
  const auto collect = [&](const std::string& labels) {
    return error_from([&] {
      const leasehold::Membership group{leasehold::LeaseDirectory{client.client, {labels}}, {}, {.collect_after = 1h}};
    });
  };
  CHECK_THAT(collect(""), contains("Select the group by a label"));
  CHECK(collect("a=b") == "no error");
}

TEST_CASE("selectors and metadata are checked as the server checks them") {
  for (const char* good : {"", "a=b", "a.b/c==d, e!=, !f, g", "a in (b, c),d notin (e)", "a>1"}) {
    CHECK_NOTHROW(leasehold::LeaseDirectory::validate_labels(good));
  }
  for (const char* bad : {",", "a=b,", "a=b=c", "a b", "a in b", "a in (b", "=b", "a=b&watch=1", "a=\n"}) {
    CHECK_THROWS_WITH(leasehold::LeaseDirectory::validate_labels(bad), contains("is not a label selector"));
  }
  const auto refusal = [](const leasehold::Metadata& metadata) { return error_from([&] { validate(metadata); }); };
  CHECK(refusal({{{"example.com/a", ""}}, {{"B", "any text"}}, {{"v1", "Pod", "a", "1"}}}) == "no error");
  CHECK_THAT(refusal({{{"a b", "c"}}}), contains("not a valid key"));
  CHECK_THAT(refusal({{{"a", std::string(64, 'c')}}}), contains("not a valid label value"));
  CHECK_THAT(refusal({{}, {{"leasehold/holder", ""}}}), contains("reserved"));
  CHECK_THAT(refusal({{}, {}, {{"v1", "Pod", "a"}}}), contains("incomplete"));
}

}  // namespace
}  // namespace test
