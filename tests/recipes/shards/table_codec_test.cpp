#include "recipes/shards/table_codec.hpp"

#include "catch.hpp"
#include "recipes/shards/table_edit.hpp"

#include <algorithm>
#include <vector>

namespace test::codec {
namespace {

using namespace leasehold::core::detail;
using leasehold::shard_for;

std::variant<ShardTable, TableFault> decoded(const std::string& text, const std::string& uid = "u1") {
  return decode_table({.uid = uid, .notes = {{table_note, text}}});
}

std::string signed_text(const std::string& body) {
  return table_text::hex(leasehold::detail::fnv1a(body)) + "\n" + body;
}

ShardTable sample() {
  ShardTable table{.uid = "u1", .writes = 7, .open = true, .owners = std::vector<ShardTable::Place>(4)};
  table.members = {{0x9f3a51c07be2d461, 15s, TableMember::State::active, {1, {3}}, "pod-a", "10.0.0.7:80"},
                   {0x04c1e8aa72d95b03, 15s, TableMember::State::waiting, {}, "pod b", ""}};
  table.assign(0, 1);
  table.assign(1, 2);
  table.assign(3, 1);
  return table;
}

// The vectors come from an implementation in another language, and stand in docs/shards-protocol.md.
TEST_CASE("a key's shard never changes") {
  CHECK(shard_for("", 256) == 48);
  CHECK(shard_for("a", 256) == 39);
  CHECK(shard_for("Cust_42", 256) == 35);
  CHECK(shard_for("Cust_42", 10'000) == 435);
  CHECK(shard_for(std::string_view{"\x00\xff", 2}, 65'536) == 47583);
}

TEST_CASE("keys that look alike spread evenly") {
  std::vector<int> counts(64);
  for (int number = 0; number < 64'000; ++number) {
    ++counts[shard_for("customer-" + std::to_string(number * 64), 64)];
  }
  CHECK(std::ranges::min(counts) > 850);
  CHECK(std::ranges::max(counts) < 1150);
}

TEST_CASE("the stored form of a table never changes", "[rule-28]") {
  const std::string text =
      "3fe19ce7a4077e98\n1\t4\t7\topen\tu1\nAQIAAQ==\n9f3a51c07be2d461\t15\tactive\t1,3\tpod-a\t10.0.0.7:80\n"
      "04c1e8aa72d95b03\t15\twaiting\t0\tpod b\t";
  CHECK(encode_table(sample()) == text);
  CHECK(std::get<ShardTable>(decoded(text)) == sample());
}

TEST_CASE("a table that was edited, cut short or copied is spoilt", "[rule-28]") {
  const auto text = encode_table(sample());
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto edited = text;
    edited[at] = edited[at] == '1' ? '2' : '1';
    CHECK(std::get<TableFault>(decoded(edited)) == TableFault::spoilt);
    CHECK(std::get<TableFault>(decoded(text.substr(0, at))) == TableFault::spoilt);
  }
  CHECK(std::get<TableFault>(decoded(text, "u2")) == TableFault::spoilt);
}

TEST_CASE("a table that makes no sense is spoilt, whatever its checksum", "[rule-28]") {
  const std::string member = "\n0000000000000001\t15\tactive\t0\ta\t";
  REQUIRE(std::holds_alternative<ShardTable>(decoded(signed_text("1\t1\t1\topen\tu1\nAQ==" + member))));
  const std::string body = GENERATE_COPY(
      as<std::string>{}, "1\t1\t1\topen\tu1\nAg==" + member, "1\t4000000000\t1\topen\tu1\nAQ==" + member,
      "1\t0\t1\topen\tu1\n" + member, "1\t1\t1\tclosed\tu1\nAQ==" + member, "1\t1\t1\topen\tu1\n?Q==" + member,
      "1\t1\t1\topen\tu1\nAQ==" + member + member, "1\t1\t1\topen\tu1\nAQ==" + member + "\x1b",
      "1\t1\t1\topen\tu1\nAQ==\n0000000000000001\t15\tactive\t1,1\ta\t");
  CHECK(std::get<TableFault>(decoded(signed_text(body))) == TableFault::spoilt);
}

TEST_CASE("an election's Lease, or a later format, is left alone", "[rule-28]") {
  CHECK(std::get<TableFault>(decode_table({.spec = {.holder = "pod-a"}})) == TableFault::foreign);
  CHECK(std::get<TableFault>(decoded(signed_text("2\tanything"))) == TableFault::later_format);
}

TEST_CASE("a table that had room for each member fits in its worst layout") {
  constexpr std::size_t room = 240 << 10;
  const std::uint32_t count = GENERATE(65'536U, 131'072U);
  ShardTable table{.uid = std::string(36, 'u'), .writes = ~0ULL, .owners = std::vector<ShardTable::Place>(count)};
  TableMember member{1,
                     86'401s,
                     TableMember::State::leaving,
                     {count, std::vector(8, count - 1)},
                     std::string(63, 'i'),
                     std::string(180, 'v')};
  while (has_room(table, member, room)) {
    table.members.push_back(member);
  }
  CHECK(table.members.size() >= 200);
  CHECK(encode_table(table).size() <= room);
}

}  // namespace
}  // namespace test::codec
