#include "run/signals.hpp"

#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>

#include <strings.h>

#include <algorithm>
#include <array>
#include <utility>

namespace leasehold::cli {
namespace {

constexpr auto standard_signals = std::to_array<std::pair<int, std::string_view>>({
    {SIGABRT, "ABRT"}, {SIGALRM, "ALRM"},     {SIGBUS, "BUS"},     {SIGCHLD, "CHLD"}, {SIGCONT, "CONT"},
    {SIGFPE, "FPE"},   {SIGHUP, "HUP"},       {SIGILL, "ILL"},     {SIGINT, "INT"},   {SIGIO, "IO"},
    {SIGKILL, "KILL"}, {SIGPIPE, "PIPE"},     {SIGPROF, "PROF"},   {SIGPWR, "PWR"},   {SIGQUIT, "QUIT"},
    {SIGSEGV, "SEGV"}, {SIGSTOP, "STOP"},     {SIGSYS, "SYS"},     {SIGTERM, "TERM"}, {SIGTRAP, "TRAP"},
    {SIGTSTP, "TSTP"}, {SIGTTIN, "TTIN"},     {SIGTTOU, "TTOU"},   {SIGURG, "URG"},   {SIGUSR1, "USR1"},
    {SIGUSR2, "USR2"}, {SIGVTALRM, "VTALRM"}, {SIGWINCH, "WINCH"}, {SIGXCPU, "XCPU"}, {SIGXFSZ, "XFSZ"},
});

constexpr std::array carry_on_signals{SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH, SIGURG, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
constexpr std::array ending_signals{SIGTERM, SIGINT, SIGQUIT, SIGABRT, SIGALRM, SIGPWR, SIGIO};

bool spells_signal(const std::string& text, int signal) {
  const auto is = [&](const std::string& name) {
    return ::strcasecmp(text.c_str(), name.c_str()) == 0 || ::strcasecmp(("SIG" + text).c_str(), name.c_str()) == 0;
  };
  return text == std::to_string(signal) || is(signal_name(signal)) ||
         (signal >= SIGRTMIN && is(signal == SIGRTMAX ? "SIGRTMAX" : "SIGRTMAX" + std::to_string(signal - SIGRTMAX)));
}

}  // namespace

sigset_t signals_for_command() {
  sigset_t signals{};
  sigemptyset(&signals);
  for (int signal = 1; signal <= SIGRTMAX; ++signal) {
    if (signal >= SIGRTMIN || leaves_program_running(signal) || std::ranges::count(ending_signals, signal) > 0) {
      sigaddset(&signals, signal);
    }
  }
  return signals;
}

bool leaves_program_running(int signal) { return std::ranges::count(carry_on_signals, signal) > 0; }

std::string signal_name(int signal) {
  for (const auto& [number, name] : standard_signals) {
    if (number == signal) {
      return "SIG" + std::string{name};
    }
  }
  if (signal < SIGRTMIN) {
    return "signal " + std::to_string(signal);
  }
  return signal == SIGRTMIN ? "SIGRTMIN" : "SIGRTMIN+" + std::to_string(signal - SIGRTMIN);
}

int parse_stop_signal(std::string_view text) {
  const sigset_t usable = signals_for_command();
  for (int signal = 1; signal <= SIGRTMAX; ++signal) {
    if (!spells_signal(std::string{text}, signal)) {
      continue;
    }
    if (sigismember(&usable, signal) == 1 && signal != SIGCONT) {
      return signal;
    }
    throw Error{Errc::invalid_options, "--stop-signal cannot be " + signal_name(signal) +
                                           ", which leasehold cannot take as a request to stop. " +
                                           (signal == SIGKILL ? "To kill the command at once, give --grace-period 0."
                                                              : "Give one such as SIGTERM, SIGQUIT or SIGUSR1.")};
  }
  throw Error{
      Errc::invalid_options,
      "--stop-signal " + quote(text) + " is not a signal. Give a name or a number, such as SIGQUIT, SIGRTMIN+3 or 3."};
}

}  // namespace leasehold::cli
