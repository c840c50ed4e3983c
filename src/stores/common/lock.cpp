#include <leasehold/directory.hpp>
#include <leasehold/lock.hpp>

#include "support/answers.hpp"

namespace leasehold {

Operation Lock::erase(const core::Record& /*record*/, const core::Delivery& /*delivery*/, Handler handler) {
  return detail::answer_soon(
      get_executor(), std::move(handler),
      core::Failure{Errc::rejected, "this store cannot delete a Lease. Override Lock::erase() in it.", {}, false});
}

Operation Directory::list(const core::Delivery& delivery, ListHandler handler) {
  struct List {
    std::vector<core::Sighting> found;
    Operation watch;
  };
  const auto list = std::make_shared<List>();
  list->watch = watch(delivery, [&so_far = *list, handler = std::move(handler)](core::DirectoryEvent event) {
    if (auto* sighting = std::get_if<core::Sighting>(&event)) {
      if (sighting->snapshot.record) {
        so_far.found.push_back(std::move(*sighting));
      }
      return;
    }
    const Operation ended = std::move(so_far.watch);
    const auto* failure = std::get_if<core::Failure>(&event);
    handler(failure != nullptr ? core::Listing{*failure} : std::move(so_far.found));
  });
  return Operation{[list] {}};
}

}  // namespace leasehold
