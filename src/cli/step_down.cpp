#include <leasehold/core/text.hpp>
#include <leasehold/step_down.hpp>

#include "common/commands.hpp"
#include "common/output.hpp"
#include "common/stores.hpp"
#include "common/usage.hpp"

namespace leasehold::cli {

Exit execute(const CommonFlags& common, const StepDownFlags& flags) {
  check_name(common, flags.name);
  if (!flags.heir.empty()) {
    core::validate_identity(flags.heir);
  }
  check_above_zero("--timeout", flags.timeout);

  const auto [previous, leader, warning] =
      request_step_down(existing_store(common).lease(flags.name), {flags.heir, flags.timeout, common.logger});
  if (common.output == Output::json) {
    print(to_line({{"previous", previous}, {"leader", leader}}));
  } else {
    const auto change = leader == previous ? " took the Lease back" : " leads now, after " + quote(previous);
    print(quote(leader) + (previous == flags.heir ? " leads already" : change) + "\n");
  }
  if (flags.heir.empty() ? leader == previous : leader != flags.heir) {
    complain((flags.heir.empty() ? "no other replica took the Lease. Check that one"
                                 : quote(flags.heir) + " never took the Lease. Check that it") +
             " is running, and has not withdrawn.");
    return Exit::failed;
  }
  if (!warning.empty()) {
    complain("note: " + warning);
  }
  return Exit::done;
}

}  // namespace leasehold::cli
