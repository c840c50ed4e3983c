#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/kubernetes/client.hpp>
#include <leasehold/lock.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace leasehold {

struct LeaseOptions {
  /// If empty, the Client's.
  std::string namespace_name{};
};

/// A coordination.k8s.io/v1 Lease, created if it is missing. What others put in the object is kept through a write.
class LEASEHOLD_API LeaseLock final : public Lock {
 public:
  /// Sends nothing. Throws Error with Errc::invalid_name if the server would refuse the name or the namespace.
  LeaseLock(const Client& client, std::string name, LeaseOptions options = {});

  /// Throws Error with Errc::invalid_name if the server would refuse `name`.
  static void validate_name(std::string_view name);

  [[nodiscard]] boost::asio::any_io_executor get_executor() const override;
  /// `namespace/name`.
  [[nodiscard]] std::string name() const override;

  Operation read(const core::Delivery& delivery, Handler handler) override;
  Operation write(const core::Record& record, const core::Delivery& delivery, Handler handler) override;
  Operation watch(const core::Delivery& delivery, Handler handler) override;
  Operation keep_ready() override;

 private:
  std::shared_ptr<detail::Api> api_;
  std::string name_;
  LeaseOptions options_;
};

}  // namespace leasehold
