#pragma once

#include <leasehold/core/detail/election/deputy_rules.hpp>

#include "recipes/deputies/deputy_news.hpp"
#include "recipes/deputies/peer_link.hpp"

#include <string>
#include <vector>

namespace leasehold::core::detail {

/// An election's rules for deputies, as its driver sees them.
class Deputation : public DeputyRules {
 public:
  /// Then the election's tick() is due.
  virtual void receive(Instant now, const PeerMessage& message) = 0;

  /// The election gets no more inputs, though its process has not crashed.
  virtual void part() = 0;

  /// Call after each input to the election.
  virtual std::vector<DeputyNews> take_news() = 0;

  /// A sentence on why promises did not save the last term, if its deadline passed.
  [[nodiscard]] virtual const std::string& why_lapsed() const = 0;
};

}  // namespace leasehold::core::detail
