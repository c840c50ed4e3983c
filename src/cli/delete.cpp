#include <leasehold/report.hpp>

#include "common/commands.hpp"
#include "common/output.hpp"
#include "common/stores.hpp"
#include "common/usage.hpp"

namespace leasehold::cli {

Exit execute(const CommonFlags& common, const DeleteFlags& flags) {
  check_name(common, flags.name);
  check_above_zero("--timeout", flags.timeout);
  const DeleteOptions options{flags.timeout, flags.forces, common.logger};
  const bool as_json = common.output == Output::json;
  if (flags.key) {
    forget_key(existing_store(common), flags.name, *flags.key, options);
    print(as_json ? to_line({{"name", flags.name}, {"forgotten", *flags.key}})
                  : shown(flags.name) + " has forgotten the key " + quote(*flags.key) + "\n");
    return Exit::done;
  }
  const auto deleted = delete_recipe(existing_store(common), flags.name, options);
  std::string lines;
  for (const std::string& lease : deleted) {
    lines += "deleted the Lease " + shown(lease) + "\n";
  }
  print(as_json ? to_line({{"name", flags.name}, {"deleted", deleted}}) : lines);
  return Exit::done;
}

}  // namespace leasehold::cli
