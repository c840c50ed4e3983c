#pragma once

#include <leasehold/core/actions.hpp>
#include <leasehold/core/detail/common/step.hpp>
#include <leasehold/core/lease_kind.hpp>

#include <optional>
#include <utility>

namespace leasehold::core::detail {

/// Says once that a Lease is another recipe's, and once that it no longer is.
class OtherKindNotice {
 public:
  void report(Step& step, std::optional<LeaseKind> kind) {
    if (std::exchange(reported_, kind) != kind) {
      step.emit(kind ? Notice{Notice::Kind::trouble, explain_other_kind(*kind)}
                     : Notice{Notice::Kind::recovered, "the Lease is no longer another's"});
    }
  }

 private:
  std::optional<LeaseKind> reported_;
};

}  // namespace leasehold::core::detail
