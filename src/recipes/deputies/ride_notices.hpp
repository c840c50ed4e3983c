#pragma once

#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/text.hpp>

#include "recipes/deputies/cover.hpp"
#include "recipes/deputies/deputy_news.hpp"
#include "recipes/deputies/roster.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace leasehold::core::detail {

/// Puts into words how one term fares with its deputies, each thing once.
class RideNotices {
 public:
  RideNotices(const RideTimings& timings, const Cover& cover, const Roster& roster, std::vector<DeputyNews>& news)
      : timings_{timings}, cover_{cover}, roster_{roster}, news_{news} {}

  [[nodiscard]] Instant waiting_since() const { return waiting_since_; }
  void renewal_sent(Instant now) { waiting_since_ = std::min(waiting_since_, now); }

  void renewed(Instant now) {
    if (std::exchange(riding_, false)) {
      tell(Kind::landed,
           "no longer leading on promises: a renewal has got through after " + since(waiting_since_, now));
    }
    waiting_since_ = never;
  }

  void report(Step& step) {
    if (std::exchange(reported_, cover_.named()) != cover_.named()) {
      news_.push_back(
          {Kind::named, identities().empty() ? "there is no deputy" : "the deputies are " + list(), identities()});
    }
    report_ride(step);
    report_loneliness(step);
  }

  /// Why promises have not kept the term from ending `now`.
  [[nodiscard]] std::string explain_lapse(Instant now) const {
    const Instances& named = cover_.named();
    if (named.empty()) {
      return "It had no deputy to lead on.";
    }
    if (now >= cover_.renewed_at() + timings_.ride_out) {
      return "Before that, it led on promises until its ride-out of " + format_duration(timings_.ride_out) +
             " had passed.";
    }
    const auto promised_at = [&](auto each) { return roster_.promised_at(each); };
    const auto slowest = std::ranges::min(named, {}, promised_at);
    if (promised_at(slowest) + timings_.renew_deadline > now) {
      return "A write that changed its deputies went unanswered, so their promises did not count.";
    }
    return "The last renewal was " + since(cover_.renewed_at(), now) + " ago. Its deputy " +
           quote(identity_of(slowest)) +
           " gave no more promises, as when either of them is cut off, or that one has died.";
  }

 private:
  using Kind = DeputyNews::Kind;

  static std::string since(Instant then, Instant now) {
    return format_duration(std::chrono::floor<std::chrono::milliseconds>(now - then) / 100 * 100);
  }

  void tell(Kind kind, std::string message) { news_.push_back({kind, std::move(message)}); }

  [[nodiscard]] std::string identity_of(std::uint64_t instance) const {
    const Offer* offer = roster_.offer_of(instance);
    return offer != nullptr ? offer->identity : leasehold::detail::to_hex(instance);
  }

  [[nodiscard]] std::vector<std::string> identities() const {
    std::vector<std::string> names(cover_.named().size());
    std::ranges::transform(cover_.named(), names.begin(), [this](auto each) { return identity_of(each); });
    std::ranges::sort(names);
    return names;
  }

  [[nodiscard]] std::string list() const {
    std::string text;
    for (const std::string& identity : identities()) {
      text += (text.empty() ? "" : " and ") + quote(identity);
    }
    return text;
  }

  /// A ride begins when a term with no deputies would have ended.
  void report_ride(Step& step) {
    if (riding_ || waiting_since_ == never || cover_.named().empty() ||
        !step.wait_until(std::max(cover_.renewed_at(), waiting_since_ - timings_.retry_period) +
                         timings_.renew_deadline)) {
      return;
    }
    riding_ = true;
    tell(Kind::riding, "leading on the promises of " + list() + ", since no renewal has got through for " +
                           since(waiting_since_, step.now()) + ". That can go on for another " +
                           since(step.now(), cover_.renewed_at() + timings_.ride_out) + ".");
  }

  void report_loneliness(Step& step) {
    if (!cover_.named().empty()) {
      alone_since_ = never;
      if (std::exchange(warned_, false)) {
        tell(Kind::remark, "this replica has a deputy now, and can lead through an outage of the store");
      }
      return;
    }
    alone_since_ = std::min(alone_since_, step.now());
    if (const Offer* offer = roster_.some_offer()) {
      unanswered_ = *offer;
    }
    const Duration patience = timings_.lease_duration + 3 * timings_.retry_period;
    if (!warned_ && step.wait_until(alone_since_ + patience)) {
      warned_ = true;
      tell(Kind::remark, "this replica has had no deputy for " + format_duration(patience) +
                             ", so an outage of the store would end its term. " + cure());
    }
  }

  [[nodiscard]] std::string cure() const {
    if (!unanswered_) {
      return "No other replica has offered itself. Run two or more with a ride-out.";
    }
    const std::string& address = unanswered_->contact.address;
    const bool is_local = address.starts_with("127.") || address.starts_with("[::1]");
    return quote(unanswered_->identity) + " has offered itself, but does not answer at " + quote(address) +
           (is_local ? ", which other machines cannot reach. Give each replica a peer address that they can."
                     : ". Allow UDP between the replicas, in any NetworkPolicy or firewall.");
  }

  RideTimings timings_;
  const Cover& cover_;
  const Roster& roster_;
  std::vector<DeputyNews>& news_;
  std::optional<Instances> reported_;
  /// When the oldest renewal since the last acknowledged one was sent.
  Instant waiting_since_ = never;
  Instant alone_since_ = never;
  std::optional<Offer> unanswered_;
  bool riding_ = false;
  bool warned_ = false;
};

}  // namespace leasehold::core::detail
