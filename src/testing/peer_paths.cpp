#include "testing/peer_paths.hpp"

#include <utility>

namespace leasehold::testing::detail {

class PeerPaths::Port final : public Endpoint {
 public:
  /// Under the lock.
  Port(std::shared_ptr<PeerPaths> paths, std::string replica, Receiver receiver)
      : paths_{std::move(paths)},
        replica_{std::move(replica)},
        receiver_{std::move(receiver)},
        contact_{"sandbox:" + std::to_string(++paths_->made_), "none", leasehold::detail::fnv1a(replica_)} {
    paths_->ports_[contact_.address] = this;
  }

  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port() override { go_deaf(); }

  void listen(const std::string& /*local_address*/) override {}

  void go_deaf() override {
    const std::scoped_lock lock{paths_->mutex_};
    paths_->ports_.erase(contact_.address);
  }

  [[nodiscard]] const core::detail::Contact& contact() const override { return contact_; }

  std::unique_ptr<Channel> open(const Ends& /*ends*/, const std::string& /*key*/) override {
    return std::make_unique<Way>(*this);
  }

 private:
  class Way final : public Channel {
   public:
    explicit Way(const Port& from) : from_{from} {}
    void send(const std::string& address, const core::detail::PeerMessage& message) override {
      from_.send(address, message);
    }

   private:
    const Port& from_;
  };

  void send(const std::string& address, core::detail::PeerMessage message) const {
    const std::scoped_lock lock{paths_->mutex_};
    const auto to = paths_->ports_.find(address);
    if (to != paths_->ports_.end() && paths_->cuts_[replica_] == 0 && paths_->cuts_[to->second->replica_] == 0) {
      message.sender = contact_.address;
      to->second->receiver_(message);
    }
  }

  std::shared_ptr<PeerPaths> paths_;
  std::string replica_;
  Receiver receiver_;
  core::detail::Contact contact_;
};

std::unique_ptr<PeerPaths::Endpoint> PeerPaths::make_endpoint(const std::string& replica, Endpoint::Receiver receiver) {
  const std::scoped_lock lock{mutex_};
  return std::make_unique<Port>(shared_from_this(), replica, std::move(receiver));
}

Operation PeerPaths::cut(const std::string& replica) {
  const std::scoped_lock lock{mutex_};
  ++cuts_[replica];
  return Operation{[self = shared_from_this(), replica] {
    const std::scoped_lock healing{self->mutex_};
    --self->cuts_[replica];
  }};
}

}  // namespace leasehold::testing::detail
