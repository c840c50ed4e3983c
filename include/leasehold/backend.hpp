#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/store.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

namespace leasehold {

/// All that there is to write for a store of your own. make_store() makes the Store, Locks and Directories from it.
///
/// The operations are called on executor(), with valid names, and have the contract of Lock: they must not block, and
/// their handlers run on that executor, never inline, and not once the Operation is destroyed.
class LEASEHOLD_API Backend {
 public:
  /// Logs put `name_prefix` before each Lease's name.
  explicit Backend(boost::asio::any_io_executor strand, std::string name_prefix = {},
                   std::shared_ptr<Clock> clock = Clock::system())
      : executor_{std::move(strand)}, name_prefix_{std::move(name_prefix)}, clock_{std::move(clock)} {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// As given to the constructor.
  [[nodiscard]] const boost::asio::any_io_executor& executor() const { return executor_; }
  /// As given to the constructor.
  [[nodiscard]] const std::string& name_prefix() const { return name_prefix_; }
  /// As given to the constructor.
  [[nodiscard]] const std::shared_ptr<Clock>& clock() const { return clock_; }

  /// As Lock::read().
  virtual Operation read(const std::string& name, const core::Delivery& delivery, Lock::Handler handler) = 0;
  /// As Lock::write().
  virtual Operation write(const std::string& name, const core::Record& record, const core::Delivery& delivery,
                          Lock::Handler handler) = 0;
  /// As Lock::erase().
  virtual Operation erase(const std::string& name, const core::Record& record, const core::Delivery& delivery,
                          Lock::Handler handler) = 0;
  /// As Directory::list(), for every Lease.
  virtual Operation list(const core::Delivery& delivery, Directory::ListHandler handler) = 0;

  /// As Directory::watch(): for every Lease, or if `name` is not empty, for that one, which is sighted even if it is
  /// missing. Unless it is overridden it fails with Errc::watch_unavailable, and the recipes poll.
  virtual Operation watch(const std::string& name, const core::Delivery& delivery, Directory::Handler handler);

  /// As Store::note_bytes().
  [[nodiscard]] virtual std::size_t note_bytes() const { return Store::default_note_bytes; }

 private:
  boost::asio::any_io_executor executor_;
  std::string name_prefix_;
  std::shared_ptr<Clock> clock_;
};

/// The Store on `backend`. It and all that it makes keep the backend alive.
[[nodiscard]] LEASEHOLD_API std::shared_ptr<Store> make_store(std::shared_ptr<Backend> backend);

}  // namespace leasehold
