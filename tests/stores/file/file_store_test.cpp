#include <leasehold/file/store.hpp>

#include "basics.hpp"
#include "catch.hpp"
#include "lock_driver.hpp"
#include "store_contract.hpp"
#include "stores/file/lease_files.hpp"

#include <filesystem>
#include <mutex>
#include <set>
#include <thread>

namespace test {
namespace {

using leasehold::detail::LeaseFiles;

StoreUnderTest file_store() {
  const auto files = std::make_shared<Scratch>();
  return {.source = leasehold::file_store(*files / "not/made/yet"),
          .erase = [files] { std::filesystem::remove_all(*files / "not/made/yet/leases/x"); },
          .skips_states = true};
}

std::size_t count_files(const std::string& folder) {
  return static_cast<std::size_t>(std::ranges::distance(std::filesystem::recursive_directory_iterator{folder}));
}

TEST_CASE("the file store keeps the contract of a store") { check_store_contract(file_store()); }

TEST_CASE("an elector on files can be stopped or destroyed at any moment") { check_elector_lifetimes(file_store); }

TEST_CASE("of writers that race to create, change and delete a Lease, one wins each version") {
  const Scratch files;
  std::mutex mutex;
  /// The version that each winner replaced, and that it wrote.
  std::multimap<core::Version, core::Version> wins;
  std::set<std::string> failures;
  const auto race = [&] {
    LeaseFiles store{files / ""};
    for (int round = 0; round < 300; ++round) {
      const auto seen = store.read("x");
      const auto* snapshot = std::get_if<core::Snapshot>(&seen);
      auto record = snapshot == nullptr ? core::Record{} : snapshot->record.value_or(core::Record{});
      record.spec.transitions = record.spec.transitions.value_or(0) + 1;
      const auto reply = record.spec.transitions > 3 ? store.erase("x", record) : store.write("x", record);
      const std::scoped_lock lock{mutex};
      if (const auto* failure = std::get_if<core::Failure>(snapshot == nullptr ? &seen : &reply)) {
        failures.insert(failure->diagnostic);
      } else if (const auto& stored = std::get<core::Snapshot>(reply); stored.record || stored.missing_at != 0) {
        wins.emplace(stored.record ? stored.record->version : stored.missing_at, record.version);
      }
    }
  };
  {
    const std::array racers{std::jthread{race}, std::jthread{race}, std::jthread{race}, std::jthread{race}};
  }
  failures.erase("the Lease has changed since it was read.");
  CHECK(failures == std::set<std::string>{});
  REQUIRE(wins.size() > 100);
  // In the order of their versions, the wins are one history: create, change, change, delete.
  core::Version last = 0;
  for (std::size_t index = 0; const auto& [written, replaced] : wins) {
    REQUIRE(replaced == (index++ % 4 == 0 ? 0 : last));
    last = written;
  }
  CHECK(count_files(files / "leases") <= 5);
}

TEST_CASE("versions rise across a deletion even if the clock is behind, and no file is left") {
  const Scratch files;
  files.write("leases/x/9000000000000000.json", R"({"format":1,"uid":"u","spec":{"holderIdentity":"a"}})");
  LeaseFiles store{files / ""};
  CHECK(is_missing(store.erase("x", record_in(store.read("x")))));
  CHECK_FALSE(std::filesystem::exists(files / "leases/x"));
  CHECK(record_in(LeaseFiles{files / ""}.write("x", {})).version > 9'000'000'000'000'000);
}

TEST_CASE("what a crash leaves behind is no obstacle, and is cleared away") {
  const Scratch files;
  LeaseFiles store{files / ""};
  files.write("leases/x/.8-ab", "{\"form");
  files.write("leases/x/6.json", R"({"format":1,"uid":"u","spec":{"holderIdentity":"old"}})");
  SECTION("in the middle of a write") {
    files.write("leases/x/7.json", R"({"format":1,"uid":"u","spec":{"holderIdentity":"a"},"later":1})");
    CHECK_THAT(record_in(store.write("x", record_in(store.read("x")))).rest, contains("\"a\"") && contains("later"));
  }
  SECTION("in the middle of a deletion") {
    files.write("leases/x/7.json", "{\"deleted\":true}\n");
    files.write("leases/.new/x_1/1.json", "");
    CHECK(is_missing(store.read("x")));
    CHECK(record_in(store.write("x", {})).version > 7);
    CHECK(count_files(files / "leases/.new") == 0);
  }
  CHECK(count_files(files / "leases/x") == 1);
}

TEST_CASE("a file that is damaged, or from a later release, is named and left alone") {
  const auto [text, cause] = GENERATE(std::pair{"", "is damaged. Remove its folder"}, std::pair{"[1]", "is damaged"},
                                      std::pair{R"({"uid":"u","spec":{"renewTime":1}})", "is damaged"},
                                      std::pair{R"({"format":2})", "is in format 2"});
  const Scratch files;
  const auto path = files.write("leases/x/7.json", text);
  LeaseFiles store{files / ""};
  CHECK_THAT(failure_in(store.read("x")).diagnostic, contains("x/7.json") && contains(cause));
  CHECK(failure_in(store.write("x", {})).code == leasehold::Errc::rejected);
  CHECK(read_file(path) == text);
}

TEST_CASE("a trouble keeps its first sentence from one version to the next, and no write is left in doubt") {
  const Scratch files;
  const auto [suffix, text] = GENERATE(std::pair{".json", R"({"format":2})"}, std::pair{".json/in-a-folder", ""});
  LeaseFiles store{files / ""};
  std::set<std::string> sentences;
  for (const std::string version : {"leases/x/7", "leases/x/8"}) {
    files.write(version + suffix, text);
    const auto failure = failure_in(store.write("x", {}));
    CHECK((failure.code == leasehold::Errc::rejected && !failure.maybe_applied));
    sentences.insert(failure.diagnostic.substr(0, failure.diagnostic.find(". ")));
  }
  CHECK(sentences.size() == 1);
}

}  // namespace
}  // namespace test
