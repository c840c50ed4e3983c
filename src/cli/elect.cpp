#include "commands.hpp"
#include "electors.hpp"
#include "session.hpp"

#include <iostream>

namespace leasehold::cli {

Exit execute(const CommonFlags& common, const ElectFlags& flags) {
  Session session;
  Electors electors{session.io(), common, flags, std::cout, {[&](bool printed) { session.check_printed(printed); }}};
  for (Elector& elector : electors.all()) {
    session.start(elector);
  }
  return session.run();
}

}  // namespace leasehold::cli
