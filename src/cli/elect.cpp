#include "common/commands.hpp"
#include "common/electors.hpp"
#include "common/session.hpp"
#include "sidecar/sidecar.hpp"

#include <functional>

namespace leasehold::cli {

Exit execute(const CommonFlags& common, const ElectFlags& flags) {
  Session session{common.output, flags.options.timings.lease_duration};
  if (flags.socket) {
    Sidecar sidecar{session.io(), common, flags, session.events()};
    session.start(sidecar);
    return session.run();
  }
  Electors electors{session.io(), common, flags, {std::bind_front(&EventPrinter::print, &session.events())}};
  electors.for_each([&](auto& elector) { session.start(elector); });
  return session.run();
}

}  // namespace leasehold::cli
