#include "support/strings.hpp"

#include "catch.hpp"

namespace test {
namespace {

using namespace leasehold::detail;

TEST_CASE("base64 may hold white space, but must be whole") {
  CHECK(encode_base64(std::string(60, '\0') + "a") == std::string(80, 'A') + "YQ==");
  CHECK(decode_base64(" YW\r\n\tJj YQ=\n=\n") == "abca");
  CHECK(decode_base64("") == std::string{});
  for (const char* text : {"YQ", "YQ=", "Y===", "====", "YQ==YQ==", "YQ===", "YWJj-YQ==", "YW_j", "YWJj\xc3\xa9"}) {
    CAPTURE(text);
    CHECK_FALSE(decode_base64(text));
  }
}

}  // namespace
}  // namespace test
