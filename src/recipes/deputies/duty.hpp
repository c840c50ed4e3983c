#pragma once

#include <leasehold/core/detail/election/short_wait.hpp>
#include <leasehold/core/settings.hpp>

#include "recipes/deputies/own_offer.hpp"
#include "recipes/deputies/peer_link.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace leasehold::core::detail {

/// A follower's side of rules 35 to 38, for one Lease: its offer, its promises, and when it may release for the holder.
class Duty {
 public:
  Duty(PeerLink& link, const Settings& settings, std::uint64_t instance)
      : link_{link}, timings_{settings.timings}, instance_{instance}, offer_{link, settings, instance} {}

  [[nodiscard]] std::uint64_t instance() const { return instance_; }
  /// Whether the holder relies on us.
  [[nodiscard]] bool is_bound() const { return release_at() != never || (is_named() && said_goodbye_ && !relieved_); }
  [[nodiscard]] bool has_offer() const { return offer_.rewrites().has_value(); }

  /// When the Lease may be released, or `never` (rule 37).
  [[nodiscard]] Instant release_at() const {
    if (!is_named() || term_->number == 0 || said_goodbye_) {
      return never;
    }
    return std::max(renewed_at_, term_->promised_at) + term_->lease_duration;
  }

  /// When the offer should be made, rewritten or removed, or `never`.
  [[nodiscard]] Instant offer_due() const {
    // One that is waiting out an earlier holder could not release, and so would answer no ping.
    const Instant offer = renewed_at_ != never ? offer_.due() : never;
    const Instant change = serves_ ? offer : (has_offer() && !is_bound() ? long_ago : never);
    return std::min(change, test_due());
  }

  /// Until when a stop that began at `began` waits to be dropped.
  [[nodiscard]] Instant stays_until(Instant began) const {
    return is_bound() ? began + std::max(timings_.lease_duration, term_->lease_duration) + timings_.renew_deadline
                      : long_ago;
  }

  /// `unchanged_since` is what ShortWait says of `record`.
  void see(Instant now, const std::optional<Record>& record, Instant unchanged_since) {
    offer_.see(now, record);
    if (std::exchange(renewed_at_, unchanged_since) != unchanged_since) {
      test_ = {};
    }
    if (!record || !rides_out(*record) || record->mark->instance == instance_) {
      term_.reset();
      return;
    }
    follow(*record);
    if (test_.awaited && test_.awaited == offer_.rewrites()) {
      // Two in a row show that the store was there all along. Otherwise the holder has had no fair chance.
      const bool is_second = test_.passed_at != never && now < test_.passed_at + 2 * term_->lease_duration;
      test_ = {.passed_at = now, .holder_is_cut_off = is_second};
    }
  }

  /// Whether it wants to be a deputy, and when its process began to stop, or `never`.
  void set_wish(bool serves, Instant stop_began) {
    stop_began_ = stop_began;
    if (std::exchange(serves_, serves) && !serves) {
      answer();
    }
  }

  void receive(Instant now, const PeerMessage& ping) {
    if (!term_ || ping.holder != term_->holder || ping.term != term_->name) {
      return;
    }
    relieved_ = relieved_ || (said_goodbye_ && ping.kind == PeerMessage::Kind::farewell);
    if (ping.kind != PeerMessage::Kind::ping || ping.number <= term_->number || renewed_at_ == never ||
        test_.holder_is_cut_off) {
      return;
    }
    term_->number = ping.number;
    term_->promised_at = now;
    term_->lease_duration = ping.lease_duration;
    term_->address = ping.sender;
    said_goodbye_ = said_goodbye_ || now - timings_.lease_duration >= stop_began_;
    offer_.was_taken_up();
    answer();
  }

  /// Call at offer_due(). `next` is the Lease as last seen, which is about to become a write.
  void write_offer(Instant now, Record& next) {
    if (now >= test_due()) {
      test_.awaited = offer_.write(next);
    } else if (serves_) {
      offer_.write(next);
    } else {
      offer_.remove(next);
    }
  }

  void remove_offer(Record& next) const { offer_.remove(next); }

  /// It will get no more inputs. A write that names it may still be on its way, which must not cost the holder its
  /// term.
  void part() {
    if (!std::exchange(said_goodbye_, true)) {
      answer();
    }
  }

 private:
  /// The term that the Lease shows, and the last ping of it that we answered.
  struct Served {
    std::uint64_t holder;
    TermName name;
    std::string key;
    std::unique_ptr<PeerLink::Channel> channel;
    WallTime renew_time{};
    bool names_us = false;
    std::uint64_t number = 0;
    Instant promised_at = long_ago;
    Duration lease_duration{};
    std::string address{};
  };

  /// Whether the store takes our writes while it gets none from the holder (rule 38).
  struct StoreTest {
    /// The offer's count of rewrites that would show it.
    std::optional<std::uint32_t> awaited{};
    Instant passed_at = never;
    bool holder_is_cut_off = false;
  };

  [[nodiscard]] bool is_named() const { return term_ && term_->names_us && renewed_at_ != never; }

  [[nodiscard]] Instant test_due() const {
    if (release_at() == never || test_.holder_is_cut_off) {
      return never;
    }
    return (test_.passed_at != never ? test_.passed_at : renewed_at_ + calm_renewal_period) + term_->lease_duration;
  }

  void follow(const Record& record) {
    const Mark& mark = *record.mark;
    if (!term_ || term_->holder != mark.instance || term_->name != name_of_term(record) ||
        term_->key != mark.ride_out->key) {
      term_.reset();  // Its channel may have the same ends.
      term_.emplace(Served{mark.instance, name_of_term(record), mark.ride_out->key,
                           link_.open({mark.instance, instance_, true}, mark.ride_out->key)});
    }
    term_->renew_time = *record.spec.renew_time;
    term_->names_us = is_among(mark.ride_out->deputies, instance_);
  }

  /// Repeating an answer promises nothing new.
  void answer() const {
    using Kind = PeerMessage::Kind;
    if (term_ && term_->number != 0) {
      const Kind kind = said_goodbye_ ? Kind::goodbye : (serves_ ? Kind::promise : Kind::leaving);
      term_->channel->send(term_->address,
                           {kind, term_->holder, instance_, term_->name, term_->number, {}, term_->renew_time});
    }
  }

  PeerLink& link_;
  Timings timings_;
  std::uint64_t instance_;
  OwnOffer offer_;
  std::optional<Served> term_;
  /// When we first saw the holder's newest renewal, or `never` while the Lease shows anything else.
  Instant renewed_at_ = never;
  StoreTest test_;
  Instant stop_began_ = never;
  bool serves_ = true;
  bool said_goodbye_ = false;
  bool relieved_ = false;
};

}  // namespace leasehold::core::detail
