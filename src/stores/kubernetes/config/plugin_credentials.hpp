#pragma once

#include <leasehold/core/record.hpp>
#include <leasehold/kubernetes/config.hpp>
#include <leasehold/log.hpp>

#include "stores/common/signed_transport.hpp"
#include "support/async.hpp"
#include "support/child.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>

namespace leasehold::detail {

/// The credential from an exec plugin, which is run again ahead of its expiry and when the server refuses it.
///
/// While it is kept fresh, only the first is waited for. After that, requests go out with the one at hand while the
/// plugin runs, so a slow or broken plugin costs nothing for as long as the server still accepts it.
class PluginCredentials final : public CredentialSupplier {
 public:
  /// The references must outlive this, and this its operations.
  PluginCredentials(Executor executor, const Config& config, const ExecPlugin& plugin, const StoredCredentials& stored,
                    const Logger& logger);

  /// With nobody to keep it fresh, awaiting is the only way to get a new one.
  [[nodiscard]] bool is_usable() const override {
    return has_credential() && (keepers_ > 0 || std::chrono::steady_clock::now() < wanted_at_);
  }
  [[nodiscard]] const Credential& credential() const override { return credential_; }
  [[nodiscard]] std::uint64_t runs() const override { return runs_; }
  Operation await(std::chrono::nanoseconds timeout, Handler handler) override;
  void judged(std::uint64_t run, bool accepted) override;
  Operation keep_fresh() override;

 private:
  using Time = std::chrono::steady_clock::time_point;

  struct Waiter {
    Handler handler;
    Operation timeout;
  };

  [[nodiscard]] bool has_credential() const { return runs_ > 0; }
  void schedule();
  void run();
  void on_result(const ChildResult& result);
  void adopt(const ChildResult& result);
  void answer(std::uint64_t waiter, std::optional<core::Failure> failure);
  [[nodiscard]] core::Failure failure(const std::string& what) const;

  Executor executor_;
  const Config& config_;
  const ExecPlugin& plugin_;
  const StoredCredentials& stored_;
  const Logger& logger_;

  Credential credential_;
  std::uint64_t runs_ = 0;
  Time wanted_at_;
  Time last_ended_;
  /// The least time between two runs. It grows until a credential is accepted.
  std::chrono::milliseconds pause_{0};
  std::optional<core::Failure> last_failure_;

  std::size_t keepers_ = 0;
  std::uint64_t last_waiter_ = 0;
  std::map<std::uint64_t, Waiter> waiters_;
  Operation timer_;
  Operation child_;
};

}  // namespace leasehold::detail
