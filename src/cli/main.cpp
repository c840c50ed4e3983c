#include <leasehold/core/error.hpp>

#include "commands.hpp"
#include "guard.hpp"
#include "output.hpp"

#include <csignal>
#include <span>

int main(int count, char** words) {
  using leasehold::Errc;
  namespace cli = leasehold::cli;

  // A reader that goes away must not kill a leader before it has released.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  try {
    if (count > 0 && words[0] == cli::guard_name) {
      return cli::run_guard({words, static_cast<std::size_t>(count)});
    }
    const auto parsed = cli::parse_arguments(count, words);
    const auto* invocation = std::get_if<cli::Invocation>(&parsed);
    const auto execute = [&](const auto& flags) { return cli::execute(invocation->common, flags); };
    return static_cast<int>(invocation == nullptr ? std::get<cli::Exit>(parsed)
                                                  : std::visit(execute, invocation->flags));
  } catch (const leasehold::Error& error) {
    cli::complain(error.what());
    const bool bad_usage = error.code() == Errc::invalid_options || error.code() == Errc::invalid_name;
    return static_cast<int>(bad_usage ? cli::Exit::bad_usage : cli::Exit::failed);
  } catch (const std::exception& error) {
    cli::complain(error.what());
    return static_cast<int>(cli::Exit::failed);
  }
}
