#include <leasehold/core/text.hpp>
#include <leasehold/shard_group.hpp>

#include "common/commands.hpp"
#include "common/output.hpp"
#include "common/stores.hpp"
#include "common/usage.hpp"

namespace leasehold::cli {

Exit execute(const CommonFlags& common, const DrainFlags& flags) {
  check_name(common, flags.group);
  core::validate_identity(flags.member);
  check_above_zero("--timeout", flags.timeout);

  const auto group = existing_store(common).lease(flags.group);
  const DrainOptions options{flags.timeout, common.logger};
  std::string outcome = " owns nothing, and stays out of the group until --undo";
  if (flags.undoes) {
    outcome = undo_drain(group, flags.member, options) ? " may join the group again" : " was not drained";
  } else {
    drain_member(group, flags.member, options);
  }
  print(common.output == Output::json ? to_line({{"member", flags.member}, {"drained", !flags.undoes}})
                                      : quote(flags.member) + outcome + "\n");
  return Exit::done;
}

}  // namespace leasehold::cli
