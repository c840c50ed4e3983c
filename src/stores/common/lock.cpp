#include <leasehold/lock.hpp>

#include "support/answers.hpp"

namespace leasehold {

Operation Lock::erase(const core::Record& /*record*/, const core::Delivery& /*delivery*/, Handler handler) {
  return detail::answer_soon(
      get_executor(), std::move(handler),
      core::Failure{Errc::rejected, "this store cannot delete a Lease. Override Lock::erase() in it.", {}, false});
}

}  // namespace leasehold
