#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/directory.hpp>
#include <leasehold/kubernetes/client.hpp>
#include <leasehold/kubernetes/lease_candidate.hpp>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace leasehold {

namespace detail {
struct Collection;
}

/// Which Leases belong to a group. With neither labels nor a name, all in the namespace do.
struct LeaseSelector {
  /// As `kubectl --selector` takes it, such as "app=billing,tier!=test".
  std::string labels{};
  /// If empty, the Client's.
  std::string namespace_name{};
  /// Just this Lease, which is all that a Role with resourceNames allows.
  std::string name{};
  /// In every namespace, which needs a ClusterRole. Each Lease is then named `namespace/name`, and only list() works.
  bool all_namespaces = false;
};

/// The Leases that a selector matches. It needs `list` and `watch`, and `delete` for erase().
class LEASEHOLD_API LeaseDirectory final : public Directory {
 public:
  /// Takes the answer to list_candidates().
  using CandidatesHandler = std::function<void(std::variant<std::vector<LeaseCandidate>, core::Failure>)>;

  /// Sends nothing. Throws Error with Errc::invalid_name or Errc::invalid_options.
  explicit LeaseDirectory(const Client& client, const LeaseSelector& selector = {});

  /// Throws Error with Errc::invalid_options if the server would refuse `labels`.
  static void validate_labels(std::string_view labels);

  [[nodiscard]] boost::asio::any_io_executor get_executor() const override;
  /// The namespace, and the name or the labels.
  [[nodiscard]] std::string name() const override;

  Operation watch(const core::Delivery& delivery, Handler handler) override;
  Operation read(const std::string& lease, const core::Delivery& delivery, Lock::Handler handler) override;
  Operation erase(const std::string& lease, const core::Record& record, const core::Delivery& delivery,
                  Lock::Handler handler) override;
  Operation keep_ready() override;
  [[nodiscard]] bool is_whole_namespace() const override;

  /// Answers once, with all who stand for the Lease that the selector names, or for any in the namespace.
  Operation list_candidates(const core::Delivery& delivery, CandidatesHandler handler);

 private:
  [[nodiscard]] bool holds(const std::string& lease) const;
  [[nodiscard]] detail::Collection just(const std::string& lease) const;

  std::shared_ptr<const detail::Collection> leases_;
};

}  // namespace leasehold
