#pragma once

#include <leasehold/lock.hpp>

#include "runtime/lease_actions.hpp"

#include <map>
#include <type_traits>
#include <utility>
#include <variant>

namespace leasehold::detail {

/// Turns a machine's actions into requests, and owns each until it is over. Use it on the store's executor, and clear
/// it before the Lock goes.
class LeasePort {
 public:
  /// Carries out `action` on `lease` if it is a request or a Cancel, and ignores any other. Each answer goes to
  /// `on_reply(id, reply)`.
  template <class Lease, class Action, class OnReply>
  void perform(Lease& lease, const Action& action, OnReply on_reply) {
    if constexpr (is_one_of<Action, core::Read, core::ReadCandidate>) {
      keep(action.id, lease.read(action.delivery, answering(action.id, std::move(on_reply))));
    } else if constexpr (is_one_of<Action, core::Write, core::WriteCandidate>) {
      keep(action.id, lease.write(action.record, action.delivery, answering(action.id, std::move(on_reply))));
    } else if constexpr (is_one_of<Action, core::Watch, core::WatchCandidate>) {
      keep(action.id, lease.watch(action.delivery, following(action.id, std::move(on_reply))));
    } else if constexpr (is_one_of<Action, core::detail::Erase>) {
      keep(action.id, lease.erase(action.record, action.delivery, answering(action.id, std::move(on_reply))));
    } else if constexpr (is_one_of<Action, core::DeleteCandidate>) {
      keep(action.id, lease.erase(action.delivery, answering(action.id, std::move(on_reply))));
    } else if constexpr (is_one_of<Action, core::Cancel>) {
      cancel(action.id);
    }
  }

  /// The same, for a machine that stands for no candidate.
  template <class... Actions, class OnReply>
  void perform(Lock& lease, const std::variant<Actions...>& action, const OnReply& on_reply) {
    std::visit(
        [&]<class Action>(const Action& each) {
          if constexpr (is_one_of<Action, core::Read, core::Write, core::Watch, core::detail::Erase, core::Cancel>) {
            perform(lease, each, on_reply);
          }
        },
        action);
  }

  // For other requests: keep() the operation, and give it one of these two handlers.

  template <class OnReply>
  auto answering(core::RequestId id, OnReply on_reply) {
    return [this, id, on_reply = std::move(on_reply)](auto&& reply) {
      const auto answered = requests_.extract(id);
      on_reply(id, std::forward<decltype(reply)>(reply));
    };
  }

  /// A watch is over at its Failure.
  template <class OnEvent>
  auto following(core::RequestId id, OnEvent on_event) {
    return [this, id, on_event = std::move(on_event)](auto&& event) {
      const auto ended = std::holds_alternative<core::Failure>(event) ? requests_.extract(id) : Requests::node_type{};
      on_event(id, std::forward<decltype(event)>(event));
    };
  }

  void keep(core::RequestId id, Operation request) { requests_[id] = std::move(request); }
  void cancel(core::RequestId id) { requests_.erase(id); }
  void clear() { requests_.clear(); }
  [[nodiscard]] bool is_idle() const { return requests_.empty(); }

 private:
  using Requests = std::map<core::RequestId, Operation>;

  template <class Type, class... Types>
  static constexpr bool is_one_of = (std::is_same_v<Type, Types> || ...);

  Requests requests_;
};

}  // namespace leasehold::detail
