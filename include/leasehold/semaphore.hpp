#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/election_hooks.hpp>
#include <leasehold/runnable.hpp>
#include <leasehold/semaphore_control.hpp>
#include <leasehold/store.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

namespace leasehold {

/// Lets at most `slots` replicas work at a time. Each slot is a Lease, and a replica has a term on at most one.
class LEASEHOLD_API Semaphore final : public Runnable<SemaphoreControl> {
 public:
  /// Sends nothing yet. Every replica must give the same `slots`, from 1 to most_slots. Options::priority must be 0,
  /// and the store may not hold coordinated elections. Throws Error with Errc::invalid_options or Errc::invalid_name.
  Semaphore(const std::shared_ptr<Store>& store, const std::string& name, std::size_t slots,
            const SlotCallbacks& callbacks = {}, const Options& options = {});

  /// Awaits a slot whose term is not `previous`, as Elector::async_next_term() awaits a term. Pass `{}` at first.
  template <boost::asio::completion_token_for<void(boost::system::error_code, Slot)> Token>
  auto async_next_slot(const Term& previous, Token&& token) {
    return boost::asio::async_initiate<Token, void(boost::system::error_code, Slot)>(
        [running = driver(), previous](auto handler) { await_slot(running, previous, std::move(handler)); }, token);
  }

  /// For the election of one slot. Call it before async_run().
  void set_hooks(std::size_t index, ElectionHooks hooks);

 private:
  static void await_slot(const std::shared_ptr<detail::Driver>& driver, const Term& previous,
                         boost::asio::any_completion_handler<void(boost::system::error_code, Slot)> handler);
};

}  // namespace leasehold
