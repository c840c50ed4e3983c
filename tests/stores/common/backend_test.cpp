#include <leasehold/backend.hpp>
#include <leasehold/elector.hpp>
#include <leasehold/heartbeat.hpp>
#include <leasehold/membership.hpp>
#include <leasehold/shards.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "catch.hpp"

#include <list>

namespace test::backends {
namespace {

using namespace leasehold;

/// The four operations that a store must have, and no watch.
class PolledBackend : public Backend {
 public:
  explicit PolledBackend(std::shared_ptr<Store> store)
      : Backend{store->get_executor(), "", store->lock("x")->clock()}, store_{std::move(store)} {}

  Operation read(const std::string& name, const core::Delivery& delivery, Lock::Handler handler) override {
    return store_->lock(name)->read(delivery, std::move(handler));
  }

  Operation write(const std::string& name, const core::Record& record, const core::Delivery& delivery,
                  Lock::Handler handler) override {
    return store_->lock(name)->write(record, delivery, std::move(handler));
  }

  Operation erase(const std::string& name, const core::Record& record, const core::Delivery& delivery,
                  Lock::Handler handler) override {
    return store_->lock(name)->erase(record, delivery, std::move(handler));
  }

  Operation list(const core::Delivery& delivery, Directory::ListHandler handler) override {
    return store_->directory("")->list(delivery, std::move(handler));
  }

 private:
  std::shared_ptr<Store> store_;
};

TEST_CASE("every recipe works on a backend that cannot watch") {
  testing::Sandbox sandbox;
  const auto store = make_store(std::make_shared<PolledBackend>(sandbox.open()));
  const Logger silent{LogLevel::off};
  std::list<Elector> electors;
  std::list<Shards> members;
  for (int count = 0; count < 2; ++count) {
    electors.emplace_back(store->lock("lead"), Callbacks{}, Options{.logger = silent}).async_run([](auto) {});
    members.emplace_back(store, "g", ShardOptions{.count = 4, .logger = silent}).async_run([](auto) {});
    sandbox.advance(1s);
  }
  Heartbeat heartbeat{store->labelled_lock("beat", {{"app", "x"}})};
  Membership group{store->select("app=x"), {}, {.logger = silent}};
  heartbeat.async_run([](auto) {});
  group.async_run([](auto) {});
  sandbox.advance(1min);
  CHECK((electors.front().leading() && members.front().status().owned == 2 && members.back().status().owned == 2));
  CHECK(group.members().value().size() == 1);

  electors.front().stop();
  members.front().stop();
  heartbeat.stop();
  sandbox.advance(5s);
  CHECK((electors.back().leading() && members.back().status().owned == 4));
  CHECK(group.members().value().empty());
  CHECK(electors.back().status().counters.errors.begin()->first == Errc::watch_unavailable);
}

TEST_CASE("a backend that gives no version, or loses notes, is told so and leads to no term") {
  struct Careless final : PolledBackend {
    using PolledBackend::PolledBackend;

    Operation write(const std::string& name, const core::Record& record, const core::Delivery& delivery,
                    Lock::Handler handler) override {
      return PolledBackend::read(name, delivery, [this, record, handler](const core::Reply&) {
        core::Record stored = record;
        stored.version = keeps_notes ? 0 : 1;
        stored.notes = keeps_notes ? record.notes : core::Record{}.notes;
        handler(core::Snapshot{stored});
      });
    }

    bool keeps_notes = false;
  };
  testing::Sandbox sandbox;
  const auto backend = std::make_shared<Careless>(sandbox.open());
  backend->keeps_notes = GENERATE(false, true);
  Elector elector{make_store(backend)->lock("x"), {}, {.logger = {LogLevel::off}}};
  elector.async_run([](auto) {});
  sandbox.advance(1s);
  CHECK_FALSE(elector.leading());
  CHECK_THAT(elector.status().trouble, contains("Backend::write() must keep every field"));
}

}  // namespace
}  // namespace test::backends
