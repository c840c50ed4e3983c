#include "http/url.hpp"

#include "catch.hpp"

namespace test {
namespace {

using namespace leasehold::detail;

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

}  // namespace
}  // namespace test
