#pragma once

#include <leasehold/core/detail/common/renewal_schedule.hpp>
#include <leasehold/core/detail/common/step.hpp>

#include "recipes/deputies/offers.hpp"
#include "recipes/deputies/peer_link.hpp"
#include "recipes/deputies/ride_timings.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>

namespace leasehold::core::detail {

/// The followers that have offered themselves to one term: it pings them, and says which make the best deputies.
class Roster {
 public:
  static constexpr std::size_t most_deputies = 2;

  /// `claim` has just been acknowledged.
  Roster(PeerLink& link, const RideTimings& timings, Instant now, const Record& claim)
      : link_{link}, timings_{timings}, holder_{claim.mark->instance}, term_{name_of_term(claim)}, began_{now} {}

  /// Null for a stranger.
  [[nodiscard]] const Offer* offer_of(std::uint64_t instance) const {
    const auto found = peers_.find(instance);
    return found == peers_.end() ? nullptr : &found->second.offer;
  }

  /// Any of them, or null.
  [[nodiscard]] const Offer* some_offer() const { return peers_.empty() ? nullptr : &peers_.begin()->second.offer; }

  /// When the ping was sent that it last answered.
  [[nodiscard]] Instant promised_at(std::uint64_t instance) const {
    const auto found = peers_.find(instance);
    if (found == peers_.end()) {
      return long_ago;
    }
    return found->second.gone ? round_at_ : found->second.promised;
  }

  /// `needed` stay on the roster even with no offer.
  void see_offers(Instant now, const Offers& offers, const Instances& needed) {
    std::erase_if(peers_, [&](const auto& each) {
      return !is_among(needed, each.first) && std::ranges::count(offers, each.first, &Offer::instance) == 0;
    });
    for (const Offer& offer : offers) {
      if (offer.instance != holder_ && !peers_.contains(offer.instance)) {
        peers_.emplace(offer.instance, Peer{offer, link_.open({holder_, offer.instance}, offer.contact.key), now});
      }
    }
  }

  /// A write that was `sent` then has been acknowledged, and each peer should soon have seen its `renew_time`.
  void renewed(Instant now, Instant sent, WallTime renew_time) {
    newest_ = {renew_time, now};
    for (auto& [instance, peer] : peers_) {
      peer.lags = peer.unseen && sent >= peer.unseen->at + timings_.lease_duration;
      peer.unseen = peer.unseen.value_or(newest_);
    }
  }

  void receive(const PeerMessage& answer) {
    const auto found = peers_.find(answer.deputy);
    if (found == peers_.end() || answer.term != term_ || answer.number > number_at(found->second.pinged)) {
      return;
    }
    Peer& peer = found->second;
    const Instant promised = began_ + Duration{answer.number} - Duration{1};
    // A promise may be overtaken by the news that follows it.
    peer.leaving = answer.kind != PeerMessage::Kind::promise || (peer.leaving && promised <= peer.promised);
    peer.promised = std::max(peer.promised, promised);
    if (peer.unseen && answer.seen >= peer.unseen->renew_time) {
      peer.unseen = answer.seen < newest_.renew_time ? std::optional{newest_} : std::nullopt;
      peer.lags = false;
    }
    if (answer.kind == PeerMessage::Kind::goodbye) {
      peer.gone = true;
      send(peer, PeerMessage::Kind::farewell);
    }
  }

  /// Pings all of them now.
  void begin_round(Step& step) {
    round_at_ = step.now();
    for (auto& [instance, peer] : peers_) {
      ping(step, peer);
    }
  }

  /// A ping that a deputy or a newcomer has not answered is repeated, so that one lost datagram costs no write.
  void ping_if_due(Step& step, const RenewalSchedule& schedule, const Instances& named) {
    if (round_at_ == long_ago || step.reached(schedule.after(round_at_))) {
      begin_round(step);
    }
    step.set_alarm(peers_.empty() ? never : schedule.after(round_at_));
    for (auto& [instance, peer] : peers_) {
      const bool matters = is_among(named, instance) || !step.reached(peer.known_since + timings_.retry_period);
      if (matters && !peer.gone && peer.promised < std::max(round_at_, peer.known_since) &&
          step.wait_until(peer.pinged + timings_.slack() / 2)) {
        ping(step, peer);
        step.set_alarm(peer.pinged + timings_.slack() / 2);
      }
    }
  }

  /// The best of those that answer: on machines of their own if there are any, and among equals those `named` already.
  [[nodiscard]] Instances choose(Step& step, const Instances& named) const {
    Instances chosen;
    std::set<std::uint64_t> machines{link_.contact().machine};
    const auto merit = [&](const auto& each) {
      const auto& [instance, peer] = each;
      const bool qualifies = !is_among(chosen, instance) && is_fit(step, peer);
      return qualifies ? 1 + (machines.contains(peer.offer.contact.machine) ? 0 : 2) + is_among(named, instance) : 0;
    };
    while (chosen.size() < most_deputies) {
      const auto best = std::ranges::max_element(peers_, {}, merit);
      if (best == peers_.end() || merit(*best) == 0) {
        break;
      }
      chosen.push_back(best->first);
      machines.insert(best->second.offer.contact.machine);
    }
    std::ranges::sort(chosen);
    return chosen;
  }

  /// Whether its offer should go. One that is silent goes soon only if it keeps others out.
  [[nodiscard]] bool has_lapsed(Instant now, std::uint64_t instance, bool crowded) const {
    const auto found = peers_.find(instance);
    if (found == peers_.end()) {
      return true;
    }
    const Peer& peer = found->second;
    const Duration patience = crowded ? 3 * timings_.retry_period : 4 * timings_.lease_duration;
    return peer.leaving || peer.gone || now >= std::max(peer.known_since, peer.promised) + patience;
  }

 private:
  struct Renewal {
    WallTime renew_time{};
    /// When it was acknowledged.
    Instant at{};
  };

  struct Peer {
    Offer offer;
    std::unique_ptr<PeerLink::Channel> channel;
    Instant known_since;
    Instant pinged = long_ago;
    Instant promised = long_ago;
    /// The oldest that it is not known to have seen.
    std::optional<Renewal> unseen{};
    /// It is cut off from a store that answers us, and so could not release.
    bool lags = false;
    bool leaving = false;
    bool gone = false;
  };

  /// A ping's number is the time of its sending, so that an answer says by itself what it is worth.
  [[nodiscard]] std::uint64_t number_at(Instant sent) const {
    return sent == long_ago ? 0 : static_cast<std::uint64_t>((sent - began_).count()) + 1;
  }

  [[nodiscard]] bool is_fit(Step& step, const Peer& peer) const {
    return !peer.leaving && !peer.gone && !peer.lags &&
           !step.wait_until(peer.promised + timings_.retry_period + timings_.slack());
  }

  void ping(const Step& step, Peer& peer) const {
    if (!peer.gone && std::exchange(peer.pinged, step.now()) != step.now()) {
      send(peer, PeerMessage::Kind::ping);
    }
  }

  void send(const Peer& peer, PeerMessage::Kind kind) const {
    peer.channel->send(peer.offer.contact.address,
                       {kind, holder_, peer.offer.instance, term_, number_at(peer.pinged), timings_.lease_duration});
  }

  PeerLink& link_;
  RideTimings timings_;
  std::uint64_t holder_;
  TermName term_;
  Instant began_;
  Instant round_at_ = long_ago;
  Renewal newest_;
  std::map<std::uint64_t, Peer> peers_;
};

}  // namespace leasehold::core::detail
