#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/directory.hpp>
#include <leasehold/nomad/client.hpp>
#include <leasehold/nomad/variable.hpp>

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

namespace leasehold::nomad {

/// The Leases under a prefix. Nomad leaves out, in silence, those that the token may not read. erase() needs `destroy`.
class LEASEHOLD_API VariableDirectory final : public Directory {
 public:
  /// With a `name`, just that Lease. Sends nothing. Throws Error with Errc::invalid_name.
  explicit VariableDirectory(const Client& client, std::string name = {}, VariableOptions options = {});

  [[nodiscard]] boost::asio::any_io_executor get_executor() const override;
  /// The namespace, and the name or the prefix.
  [[nodiscard]] std::string name() const override;

  Operation watch(const core::Delivery& delivery, Handler handler) override;
  Operation read(const std::string& lease, const core::Delivery& delivery, Lock::Handler handler) override;
  Operation erase(const std::string& lease, const core::Record& record, const core::Delivery& delivery,
                  Lock::Handler handler) override;
  Operation keep_ready() override;
  [[nodiscard]] bool is_whole_namespace() const override { return name_.empty(); }

  /// Answers once, with the region that holds these Leases. If the Config names none and there are several, it is the
  /// agent's own, and the answer has them all. It is empty if Nomad does not say.
  Operation find_regions(const core::Delivery& delivery, std::function<void(std::vector<std::string>)> handler);

  /// Answers once, with each namespace in which the token may list a Variable under the prefix, or with the Failure.
  Operation find_namespaces(const core::Delivery& delivery,
                            std::function<void(std::variant<std::set<std::string>, core::Failure>)> handler);

 private:
  [[nodiscard]] bool holds(const std::string& lease) const;

  std::shared_ptr<detail::NomadApi> api_;
  std::string name_;
  VariableOptions options_;
};

}  // namespace leasehold::nomad
