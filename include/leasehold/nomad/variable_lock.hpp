#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/lock.hpp>
#include <leasehold/nomad/client.hpp>
#include <leasehold/nomad/variable.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace leasehold::detail {
struct VariableClient;
}

namespace leasehold::nomad {

/// A Lease kept in a Nomad Variable, created if it is missing. Items that others put there are kept through a write.
///
/// It is not one of Nomad's native locks, and must not share a path with one.
class LEASEHOLD_API VariableLock final : public Lock {
 public:
  /// Sends nothing. Throws Error with Errc::invalid_name.
  VariableLock(const Client& client, std::string_view name, const VariableOptions& options = {});

  VariableLock(VariableLock&&) = default;
  VariableLock& operator=(VariableLock&&) = default;

  /// Throws Error with Errc::invalid_name if Nomad would refuse the path.
  static void validate_name(std::string_view name, const VariableOptions& options = {});

  [[nodiscard]] boost::asio::any_io_executor get_executor() const override;
  /// `namespace/name`.
  [[nodiscard]] std::string name() const override { return name_; }

  Operation read(const core::Delivery& delivery, Handler handler) override;
  Operation write(const core::Record& record, const core::Delivery& delivery, Handler handler) override;
  Operation watch(const core::Delivery& delivery, Handler handler) override;
  Operation erase(const core::Record& record, const core::Delivery& delivery, Handler handler) override;
  Operation keep_ready() override;
  [[nodiscard]] std::string local_address() const override;
  [[nodiscard]] bool spreads_load() const override { return true; }

 private:
  std::shared_ptr<const detail::VariableClient> variable_;
  std::string name_;
};

}  // namespace leasehold::nomad
