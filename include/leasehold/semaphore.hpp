#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/detail/run.hpp>
#include <leasehold/semaphore_control.hpp>
#include <leasehold/store.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

namespace leasehold {

/// Lets at most `slots` replicas work at a time. Each slot is a Lease, and a replica has a term on at most one.
///
/// Every member is safe from any thread and from a callback. Callbacks run on the Store's executor and must not block.
/// Like any Asio object, it must not outlive its execution context.
class LEASEHOLD_API Semaphore final : public SemaphoreControl {
 public:
  /// Sends nothing yet. Every replica must give the same `slots`, from 1 to most_slots. Options::priority must be 0,
  /// and the store may not hold coordinated elections. Throws Error with Errc::invalid_options or Errc::invalid_name.
  Semaphore(const std::shared_ptr<Store>& store, const std::string& name, std::size_t slots,
            const SlotCallbacks& callbacks = {}, const Options& options = {});

  /// Ends any term at once, with no release and no on_stopped, and aborts the run.
  ///
  /// If a callback is running on another thread, it waits for that. None starts afterwards.
  ~Semaphore();

  /// Waits for a slot and holds it, until stopped. It completes, and is cancelled, as Elector::async_run() is.
  template <boost::asio::completion_token_for<void(boost::system::error_code)> Token>
  auto async_run(Token&& token) {
    return detail::async_run(runnable(), std::forward<Token>(token));
  }

  /// The Store's.
  [[nodiscard]] boost::asio::any_io_executor get_executor() const;

 private:
  [[nodiscard]] std::shared_ptr<detail::Driver> runnable() const;
};

}  // namespace leasehold
