#include "cli/commands.hpp"
#include "cli/electors.hpp"
#include "cli/session.hpp"

#include <functional>

namespace leasehold::cli {

Exit execute(const CommonFlags& common, const ElectFlags& flags) {
  Session session{common.output, flags.options.timings.lease_duration};
  Electors electors{session.io(), common, flags, {std::bind_front(&EventPrinter::print, &session.events())}};
  for (Elector& elector : electors.all()) {
    session.start(elector);
  }
  return session.run();
}

}  // namespace leasehold::cli
