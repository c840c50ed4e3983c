#pragma once

#include <leasehold/core/detail/common/random.hpp>
#include <leasehold/core/detail/election/short_wait.hpp>
#include <leasehold/core/settings.hpp>

#include "recipes/deputies/offers.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace leasehold::core::detail {

/// Keeps one follower's offer on a Lease, if there is room for it (rule 35).
class OwnOffer {
 public:
  OwnOffer(const PeerLink& link, const Settings& settings, std::uint64_t instance)
      : link_{link}, identity_{settings.identity}, timings_{settings.timings}, instance_{instance}, random_{instance} {}

  /// Empty unless the Lease shows it.
  [[nodiscard]] std::optional<std::uint32_t> rewrites() const { return rewrites_; }

  /// When to make the offer, or `never` while it stands or cannot be made.
  [[nodiscard]] Instant due() const { return due_; }

  void see(Instant now, const std::optional<Record>& record) {
    Offers offers = record ? offers_in(*record) : Offers{};
    const auto own = std::ranges::find(offers, instance_, &Offer::instance);
    const bool stood =
        std::exchange(rewrites_, own == offers.end() ? std::nullopt : std::optional{own->rewrites}).has_value();
    if (rewrites_ || !record || !rides_out(*record) || record->mark->instance == instance_ ||
        !make_room(offers, *record)) {
      due_ = never;
      return;
    }
    // The holder takes away an offer that it cannot reach, and many followers may see the same room.
    pause_ = stood ? std::clamp(2 * pause_, timings_.retry_period / 2, timings_.lease_duration) : pause_;
    const Duration spread = std::min<Duration>(timings_.retry_period, std::chrono::seconds{1}) / 2;
    due_ = due_ != never ? due_ : now + pause_ + Duration{random_.below(static_cast<std::uint64_t>(spread.count()))};
  }

  /// The holder has reached us.
  void was_taken_up() { pause_ = {}; }

  /// Adds it to `next`, or rewrites it there. Returns its count of rewrites.
  std::uint32_t write(Record& next) const {
    Offers offers = offers_in(next);
    auto own = std::ranges::find(offers, instance_, &Offer::instance);
    if (own == offers.end()) {
      make_room(offers, next);
      own = offers.insert(offers.end(), {instance_, link_.contact(), 0, identity_});
    } else {
      ++own->rewrites;
    }
    set_offers(next, offers);
    return own->rewrites;
  }

  void remove(Record& next) const {
    remove_offers_if(next, [&](const Offer& offer) { return offer.instance == instance_; });
  }

 private:
  /// Returns whether there is room now. An offer from a new machine displaces a spare one that shares its machine.
  bool make_room(Offers& offers, const Record& record) const {
    const Instances named = deputies_named_in(record);
    if (offers.size() < most_offers || is_among(named, instance_)) {
      return true;
    }
    const auto sharing = [&](std::uint64_t machine) {
      return std::ranges::count(offers, machine, [](const Offer& offer) { return offer.contact.machine; });
    };
    const auto spare = std::ranges::find_if(offers, [&](const Offer& offer) {
      return !is_among(named, offer.instance) && sharing(offer.contact.machine) > 1;
    });
    if (spare == offers.end() || sharing(link_.contact().machine) > 0) {
      return false;
    }
    offers.erase(spare);
    return true;
  }

  const PeerLink& link_;
  std::string identity_;
  Timings timings_;
  std::uint64_t instance_;
  Random random_;
  std::optional<std::uint32_t> rewrites_;
  Instant due_ = never;
  Duration pause_{};
};

}  // namespace leasehold::core::detail
