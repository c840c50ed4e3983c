#pragma once

#include <leasehold/lock.hpp>

#include "recipes/deputies/ride_out_support.hpp"
#include "runtime/driver.hpp"

#include <boost/asio/post.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace leasehold::detail {

/// A driver's way to the other replicas. With no ride-out, it does nothing.
class Peers {
 public:
  Peers(Driver& driver, const RideOut& ride_out) : driver_{driver}, support_{RideOutSupport::of(ride_out)} {}

  /// Only with a ride-out.
  [[nodiscard]] const RideOutSupport& support() const { return *support_; }

  [[nodiscard]] core::Duration long_duration(const Timings& timings) const {
    return support_ ? support_->long_duration(timings) : core::Duration{};
  }

  void validate(const core::Settings& settings) const {
    if (support_) {
      support_->validate(settings);
    }
  }

  /// Has each message given to `receive`, in a turn of the driver. Null with no ride-out.
  core::detail::PeerLink* begin(std::function<void(const core::detail::PeerMessage&)> receive) {
    if (!support_) {
      return nullptr;
    }
    auto in_turn = [weak = driver_.weak_from_this(), receive = std::move(receive)](const auto& message) {
      if (const auto driver = weak.lock()) {
        driver->turn([&] { receive(message); });
      }
    };
    endpoint_ = support_->make_endpoint(*driver_.clock(), [on = driver_.executor(), in_turn](const auto& message) {
      boost::asio::post(on, std::bind_front(in_turn, message));
    });
    return endpoint_.get();
  }

  /// Call before the machine hears `reply`, since the first answer shows our address. If that cannot be listened on, it
  /// ends the run and returns false.
  bool listen_after(const core::Reply& reply, const Lock& lease) {
    try {
      if (endpoint_ && std::holds_alternative<core::Snapshot>(reply)) {
        endpoint_->listen(lease.local_address());
      }
      return true;
    } catch (const Error& error) {
      driver_.finish(error);
      return false;
    }
  }

  void tell_deputies(const std::vector<std::string>& identities) {
    if (support_->on_deputies() && !driver_.has_failed()) {
      driver_.tell({.code = [support = support_, lease = driver_.names().lease, identities] {
        support->on_deputies()(lease, identities);
      }});
    }
  }

  /// For Driver::on_abandoned(), after which the executor may go.
  void go_deaf() {
    if (endpoint_) {
      endpoint_->go_deaf();
    }
  }

  /// Frees the port, once `drop_user` has destroyed whatever was given the link. Not in a forked child.
  void end(const std::function<void()>& drop_user) {
    const std::scoped_lock lock{driver_.gate_};
    drop_user();
    endpoint_.reset();
  }

 private:
  Driver& driver_;
  std::shared_ptr<const RideOutSupport> support_;
  std::unique_ptr<PeerEndpoint> endpoint_;
};

}  // namespace leasehold::detail
