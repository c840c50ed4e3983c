#pragma once

#include <leasehold/detail/export.hpp>

#include <memory>
#include <string>
#include <utility>

namespace leasehold {

namespace detail {
class Driver;
class ElectionDriver;
}  // namespace detail

/// What can be asked of every recipe, on Asio or in the background.
///
/// Every member, here and in the classes that derive from it, is safe from any thread and from a callback.
class LEASEHOLD_API RunControl {
 public:
  RunControl(const RunControl&) = delete;
  RunControl& operator=(const RunControl&) = delete;

  /// Begins to leave for good, and returns at once. Any work drains, its term ends, and its Lease is released.
  void stop();

  /// The sentence that goes with the error that the run ended in, or empty.
  [[nodiscard]] std::string diagnostic() const;

 protected:
  explicit RunControl(std::shared_ptr<detail::Driver> driver) : driver_{std::move(driver)} {}
  ~RunControl() = default;

  [[nodiscard]] const std::shared_ptr<detail::Driver>& driver() const { return driver_; }

  template <class Kind>
  [[nodiscard]] Kind& driver_as() const {
    return static_cast<Kind&>(*driver_);
  }

 private:
  friend class detail::ElectionDriver;

  std::shared_ptr<detail::Driver> driver_;
};

}  // namespace leasehold
