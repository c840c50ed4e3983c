#include "support/text_file.hpp"

#include "basics.hpp"
#include "catch.hpp"

namespace test {
namespace {

using namespace leasehold::detail;
using namespace std::string_literals;

TEST_CASE("text is read in UTF-8, and in UTF-16 with a byte order mark") {
  const auto expected = "x\n\xc3\xa9\xf0\x9f\x98\x80"s;
  CHECK(decode_text(expected) == expected);
  CHECK(decode_text("\xef\xbb\xbf" + replaced(expected, "\n", "\r")) == expected);
  CHECK(decode_text("\xff\xfex\0\r\0\n\0\xe9\0\x3d\xd8\0\xde"s) == expected);
  CHECK(decode_text("\xfe\xff\0x\0\r\0\n\0\xe9\xd8\x3d\xde\0"s) == expected);
}

TEST_CASE("UTF-16 with no byte order mark is refused by name") {
  const Scratch files;
  const auto file = files.write("token", GENERATE("x\0y\0"s, "\0x\0y"s));
  CHECK_THAT(error_from([&] { read_text_file(file, "the token"); }),
             contains(file) && contains("UTF-16 with no byte order mark") && contains("Save it as UTF-8"));
}

}  // namespace
}  // namespace test
