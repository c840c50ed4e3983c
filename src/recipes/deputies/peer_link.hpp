#pragma once

// What a holder and its deputies say to each other, and how their rules reach the network.

#include <leasehold/core/record.hpp>
#include <leasehold/core/shard.hpp>
#include <leasehold/core/time.hpp>

#include <cstdint>
#include <memory>
#include <string>

namespace leasehold::core::detail {

/// Tells one term from all others of the same holder.
struct TermName {
  /// A hash of the Lease's uid.
  std::uint64_t lease = 0;
  WallTime acquired{};

  bool operator==(const TermName&) const = default;
};

inline TermName name_of_term(const Record& record) {
  return {leasehold::detail::fnv1a(record.uid), record.mark->acquire_time};
}

struct PeerMessage {
  enum class Kind : std::uint8_t {
    // From the holder.
    ping,
    /// It has heard the goodbye.
    farewell,
    // From a deputy. Each is a promise.
    promise,
    /// It asks to be dropped.
    leaving,
    /// It will never release.
    goodbye,
  };

  Kind kind = Kind::ping;
  /// Instances.
  std::uint64_t holder = 0;
  std::uint64_t deputy = 0;
  TermName term{};
  /// It rises with each ping, and an answer echoes it.
  std::uint64_t number = 0;
  /// In a ping: the holder's L.
  Duration lease_duration{};
  /// In an answer: the newest renewTime that the deputy has seen.
  WallTime seen{};
  /// Where it came from, once it has been received.
  std::string sender{};

  [[nodiscard]] bool is_from_holder() const { return kind <= Kind::farewell; }
  bool operator==(const PeerMessage&) const = default;
};

/// How others reach one process, and know that it is that process.
struct Contact {
  std::string address{};
  /// Its public key, in base64.
  std::string key{};
  /// A hash of its machine's boot id.
  std::uint64_t machine = 0;

  bool operator==(const Contact&) const = default;
};

/// One process's end of the paths between replicas. Any message may be lost or late, but none is forged.
class PeerLink {
 public:
  /// Which messages a channel receives.
  struct Ends {
    std::uint64_t holder = 0;
    std::uint64_t deputy = 0;
    bool from_holder = false;

    auto operator<=>(const Ends&) const = default;
  };

  /// Its messages are received for as long as it lives. It must not outlive its link.
  class Channel {
   public:
    Channel() = default;
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    virtual ~Channel() = default;

    virtual void send(const std::string& address, const PeerMessage& message) = 0;
  };

  PeerLink() = default;
  PeerLink(const PeerLink&) = delete;
  PeerLink& operator=(const PeerLink&) = delete;
  virtual ~PeerLink() = default;

  /// Known by the time that the store has first answered.
  [[nodiscard]] virtual const Contact& contact() const = 0;

  /// To whoever has the private half of `key`. If that is no key, the channel carries nothing.
  virtual std::unique_ptr<Channel> open(const Ends& ends, const std::string& key) = 0;
};

inline PeerLink::Ends ends_of(const PeerMessage& message) {
  return {message.holder, message.deputy, message.is_from_holder()};
}

}  // namespace leasehold::core::detail
