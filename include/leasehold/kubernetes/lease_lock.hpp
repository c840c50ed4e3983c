#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/kubernetes/client.hpp>
#include <leasehold/kubernetes/lease.hpp>
#include <leasehold/kubernetes/lease_candidate.hpp>
#include <leasehold/lock.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace leasehold {

namespace detail {
class EventRecorder;
struct ObjectClient;
}  // namespace detail

/// A coordination.k8s.io/v1 Lease, created if it is missing. What others put in the object is kept through a write.
///
/// The Locks of one Client share its connections and watches.
class LEASEHOLD_API LeaseLock final : public Lock {
 public:
  /// Sends nothing. Throws Error if the server would refuse the name or the options.
  LeaseLock(const Client& client, std::string name, LeaseOptions options = {});

  LeaseLock(LeaseLock&&) = default;
  LeaseLock& operator=(LeaseLock&&) = default;

  /// Throws Error with Errc::invalid_name if the server would refuse `name`.
  static void validate_name(std::string_view name);

  [[nodiscard]] boost::asio::any_io_executor get_executor() const override;
  [[nodiscard]] std::shared_ptr<Clock> clock() const override;
  /// `namespace/name`.
  [[nodiscard]] std::string name() const override;

  Operation read(const core::Delivery& delivery, Handler handler) override;
  Operation write(const core::Record& record, const core::Delivery& delivery, Handler handler) override;
  Operation watch(const core::Delivery& delivery, Handler handler) override;
  Operation erase(const core::Record& record, const core::Delivery& delivery, Handler handler) override;
  Operation keep_ready() override;
  [[nodiscard]] std::string local_address() const override;
  [[nodiscard]] bool spreads_load() const override { return true; }
  void note_term_start(const std::string& identity, const std::optional<core::Record>& lease) override;
  void note_term_end(const std::string& identity, const TermEnd& end,
                     const std::optional<core::Record>& lease) override;
  [[nodiscard]] std::unique_ptr<CandidateStore> make_candidate_store(const std::string& identity) const override;

 private:
  Operation write_adding_owners(const core::Record& record, const core::Delivery& delivery, Handler handler);

  std::shared_ptr<const detail::ObjectClient> lease_;
  std::shared_ptr<const LeaseOptions> options_;
  /// Null unless Events are recorded.
  std::shared_ptr<detail::EventRecorder> events_;
  bool may_add_owners_ = true;
};

}  // namespace leasehold
