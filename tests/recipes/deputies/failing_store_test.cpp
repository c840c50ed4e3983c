// A holder whose deputy answers while the store replies with errors.

#include "catch.hpp"
#include "recipes/deputies/election_deputies.hpp"

#include <vector>

namespace test {
namespace {

namespace core = leasehold::core;
using core::detail::PeerLink;
using core::detail::PeerMessage;

/// It leads, with one deputy that answers each ping. Then each write gets `failure`.
class FailingStore final : PeerLink {
 public:
  explicit FailingStore(core::Failure failure) {
    take(election_.tick(now()));
    core::Record lease{.uid = "u", .version = 1};
    core::detail::set_offers(lease, {{.instance = 7, .identity = "deputy"}});
    show(lease);
    run_for(3s);
    REQUIRE(election_.record()->mark->ride_out->deputies.size() == 1);
    failure_ = std::move(failure);
  }

  void run_for(core::Duration time) {
    for (const auto end = elapsed_ + time; elapsed_ < end;) {
      if (!pings_.empty()) {
        PeerMessage answer = std::exchange(pings_, {}).back();
        answer.kind = PeerMessage::Kind::promise;
        answer.seen = now().wall;
        deputies_.receive(elapsed_, answer);
      } else if (const auto write = std::exchange(unanswered_, std::nullopt)) {
        failure_ ? take(election_.on_reply(now(), write->id, *failure_)) : show(write->record);
      } else {
        elapsed_ = std::min(end, election_.wake_at());
      }
      take(election_.tick(now()));
    }
  }

  /// The store turns out to have this.
  void show(core::Record record) {
    record.version = ++version_;
    take(election_.on_reply(now(), watch_, core::Snapshot{record}));
  }

  std::vector<core::Record> failed_writes;
  bool has_ended = false;

 private:
  struct Way final : Channel {
    explicit Way(std::vector<PeerMessage>& into) : sent{into} {}
    void send(const std::string& /*address*/, const PeerMessage& message) override { sent.push_back(message); }
    std::vector<PeerMessage>& sent;
  };

  [[nodiscard]] const core::detail::Contact& contact() const override { return contact_; }
  std::unique_ptr<Channel> open(const Ends& /*ends*/, const std::string& /*key*/) override {
    return std::make_unique<Way>(pings_);
  }

  [[nodiscard]] core::Now now() const {
    return {elapsed_, core::WallTime{std::chrono::floor<std::chrono::microseconds>(elapsed_.time_since_epoch())}};
  }

  void take(const core::Actions& actions) {
    for (const auto& action : actions) {
      if (const auto* write = std::get_if<core::Write>(&action)) {
        unanswered_ = *write;
        failure_ ? failed_writes.push_back(write->record) : void();
      } else if (const auto* watch = std::get_if<core::Watch>(&action)) {
        watch_ = watch->id;
      }
      has_ended = has_ended || std::holds_alternative<core::EndTerm>(action);
    }
  }

  core::detail::Contact contact_;
  std::vector<PeerMessage> pings_;
  core::Settings settings_{.identity = "me", .timings = {2s, 1500ms, 250ms}};
  core::Election election_{settings_};
  core::detail::ElectionDeputies deputies_{election_, settings_, 10min, *this};
  core::Instant elapsed_{};
  core::RequestId watch_ = 0;
  core::Version version_ = 0;
  std::optional<core::Write> unanswered_;
  std::optional<core::Failure> failure_;
};

TEST_CASE("on promises, a failing store gets one write in each half of L, whatever it asks for", "[rule-36]") {
  FailingStore store{{.code = leasehold::Errc::throttled, .retry_after = GENERATE(0s, 30s)}};
  store.run_for(10s);
  store.failed_writes.clear();
  store.run_for(100s);
  CHECK(store.failed_writes.size() == 100);
  CHECK_FALSE(store.has_ended);
}

TEST_CASE("a renewal that landed unheard is still ours after hundreds more have failed", "[rule-3][rule-36]") {
  FailingStore store{{.code = leasehold::Errc::server_error}};
  store.run_for(9min);
  REQUIRE(store.failed_writes.size() > 500);
  store.show(store.failed_writes.at(5));
  CHECK_FALSE(store.has_ended);
}

}  // namespace
}  // namespace test
