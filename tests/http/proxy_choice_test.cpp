#include "http/proxy_choice.hpp"

#include "basics.hpp"
#include "catch.hpp"

namespace test {
namespace {

using namespace leasehold::detail;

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
  CHECK(exempt("10.200.0.1", "10.129.2.3/9"));
  CHECK_FALSE(exempt("[fd00::1]", "0.0.0.0/0,fd00::/129,fd00::1%1,fd00::2/127"));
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
