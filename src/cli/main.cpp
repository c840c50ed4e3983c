#include <leasehold/core/error.hpp>

#include "common/commands.hpp"
#include "common/inheritance.hpp"
#include "common/output.hpp"
#include "run/guard_process.hpp"
#include "support/descriptor.hpp"

#include <boost/system/system_error.hpp>

#include <span>

namespace leasehold::cli {
namespace {

Exit run_command(std::span<char*> words) try {
  if (!words.empty() && words.front() == guard_name) {
    return static_cast<Exit>(run_guard(words));
  }
  reset_inherited_state();
  const auto parsed = parse_arguments(words);
  const auto* invocation = std::get_if<Invocation>(&parsed);
  return invocation == nullptr
             ? std::get<Exit>(parsed)
             : std::visit([&](const auto& flags) { return execute(invocation->common, flags); }, invocation->flags);
} catch (const Error& error) {
  complain(error.what());
  return error.code() == Errc::invalid_options || error.code() == Errc::invalid_name ? Exit::bad_usage : Exit::failed;
} catch (const boost::system::system_error& error) {
  complain("cannot start: " + detail::explain_errno(error.code().value()));
  return Exit::failed;
} catch (const std::exception& error) {
  complain(error.what());
  return Exit::failed;
}

}  // namespace
}  // namespace leasehold::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only if a complaint itself fails.
int main(int count, char** words) {
  const auto exit = leasehold::cli::run_command({words, static_cast<std::size_t>(count)});
  leasehold::cli::flush_stderr();
  return static_cast<int>(exit);
}
