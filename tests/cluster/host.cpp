// A program that embeds the library and then misbehaves. Usage: host WHAT [ARGUMENT...]. See hostile_hosts.cpp.

#include <leasehold/background_elector.hpp>
#include <leasehold/kubernetes/lease.hpp>
#include <leasehold/leasehold.hpp>

#include <openssl/crypto.h>
#include <openssl/ssl.h>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <latch>
#include <map>
#include <thread>

namespace {

using namespace std::chrono_literals;
using leasehold::BackgroundElector;
using leasehold::Term;
using Arguments = std::vector<std::string>;

void say(const std::string& line) { std::cout << line + "\n" << std::flush; }

leasehold::Options brisk() { return {.identity = "host", .timings = {4s, 3s, 500ms}}; }

/// It sends nothing by the clock, so that its connections can be counted however slow the machine is.
leasehold::Options unhurried() { return {.identity = "host", .timings = {30min, 20min, 5min}}; }

void await_signal(int number) {
  sigset_t signals{};
  sigemptyset(&signals);
  sigaddset(&signals, number);
  sigwait(&signals, &number);
}

leasehold::Callbacks telling() {
  return {[](const Term&) { say("started"); }, [](auto why) { say("stopped " + std::string{to_string(why)}); }};
}

/// Logs far more than a pipe holds, and stops on SIGTERM.
int flood_log(const Arguments& /*arguments*/) {
  const BackgroundElector elector{leasehold::lease("x"), telling(), brisk()};
  for (int line = 0; line < 5000; ++line) {
    leasehold::log_to_stderr({leasehold::LogLevel::warning, "filler " + std::string(100, '.'), {}});
  }
  say("flooded");
  await_signal(SIGTERM);
  return 0;
}

std::unique_ptr<BackgroundElector> global_elector;

/// Arguments: where the elector is stored, and the microseconds until exit(), or "leading".
int exit_soon(const Arguments& arguments) {
  const auto leave = [&](const BackgroundElector& elector) {
    if (arguments.at(1) == "leading") {
      static_cast<void>(elector.wait_for_term(60s));
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds{std::stoi(arguments.at(1))});
    }
    std::exit(0);
  };
  const auto lease = leasehold::lease("x");
  if (arguments.at(0) == "stack") {
    leave(BackgroundElector{lease, {}, brisk()});
  } else if (arguments.at(0) == "static") {
    static const BackgroundElector elector{lease, {}, brisk()};
    leave(elector);
  }
  global_elector = std::make_unique<BackgroundElector>(lease, leasehold::Callbacks{}, brisk());
  leave(*global_elector);
  return 1;
}

/// Argument: "callback" for exit() from a callback, or "guard" for one while work holds the release back.
int exit_while_working(const Arguments& arguments) {
  if (arguments.at(0) == "callback") {
    const leasehold::Callbacks callbacks{[](const Term&) {
      await_signal(SIGUSR1);
      std::exit(0);
    }};
    global_elector = std::make_unique<BackgroundElector>(leasehold::lease("x"), callbacks, brisk());
    ::kill(::getpid(), SIGUSR1);  // This thread is done with the global, so exit() may destroy it.
    await_signal(SIGTERM);
  }
  global_elector = std::make_unique<BackgroundElector>(leasehold::lease("x"), leasehold::Callbacks{}, brisk());
  const auto guard = global_elector->wait_for_term().value().keep();
  std::exit(0);
}

/// Another thread calls exit(7) while this one waits. Argument: "wait" or "wait_for_term".
int exit_while_main_waits(const Arguments& arguments) {
  // It runs after the elector has stopped, and gives main() every chance to return first.
  static_cast<void>(std::atexit([] { std::this_thread::sleep_for(300ms); }));
  const BackgroundElector elector{leasehold::lease("x"), {}, {.start_withdrawn = true}};
  std::thread{[] { std::exit(7); }}.detach();
  if (arguments.at(0) == "wait") {
    elector.wait();
  } else {
    static_cast<void>(elector.wait_for_term());
  }
  std::_Exit(0);
}

/// The host sets OpenSSL up in its own way, and expects the usual clean-up.
int share_openssl(const Arguments& /*arguments*/) {
  const auto allocate = [](std::size_t size, const char*, int) { return std::malloc(size); };
  const auto grow = [](void* block, std::size_t size, const char*, int) { return std::realloc(block, size); };
  say(CRYPTO_set_mem_functions(allocate, grow, [](void* block, const char*, int) { std::free(block); }) == 1
          ? "untouched"
          : "taken");
  const BackgroundElector elector{leasehold::lease("x"), {}, brisk()};
  static_cast<void>(elector.wait_for_term());
  const auto report = [] { static_cast<void>(::write(STDOUT_FILENO, "cleaned up\n", 11)); };
#if OPENSSL_VERSION_MAJOR < 4
  OPENSSL_atexit(report);
#else
  static_cast<void>(std::atexit(report));  // It has no exit handlers of its own any more.
#endif
  std::exit(0);
}

void judge_copy(const leasehold::ElectorControl& elector, const Term& term) {
  const bool leads = term.valid() || term.remaining() > 0s || term.keep() || !term.stop_token().stop_requested() ||
                     elector.leading() || elector.status().leading();
  say(leads ? "the child leads" : "the child does not lead");
}

void await_child(pid_t child) {
  int status = 0;
  ::waitpid(child, &status, 0);
  say("the child ended with " + std::to_string(status));
}

/// Argument: "fork", or "_Fork", which runs no fork handlers. The child returns from main().
int fork_while_leading(const Arguments& arguments) {
  BackgroundElector elector{leasehold::lease("x"), telling(), unhurried()};
  const Term term = elector.wait_for_term().value();
  auto guard = term.keep();
  std::this_thread::sleep_for(100ms);  // _Fork() is unsafe while another thread is in malloc() or stdio.
  const pid_t child = arguments.at(0) == "fork" ? ::fork() : ::_Fork();
  guard.reset();
  if (child == 0) {
    judge_copy(elector, term);
    elector.stop();
    elector.wait();
    return elector.wait_for_term() ? 1 : 0;
  }
  await_child(child);
  await_signal(SIGTERM);
  return 0;
}

int fork_under_asio(const Arguments& /*arguments*/) {
  boost::asio::io_context io;
  leasehold::Elector elector{leasehold::LeaseLock{{io.get_executor(), leasehold::load_config()}, "x"}, telling(),
                             unhurried()};
  elector.async_run([](const auto&) {});
  while (!elector.leading()) {
    io.run_one();
  }
  const Term term = elector.term();
  const pid_t child = ::fork();
  if (child == 0) {
    judge_copy(elector, term);
    return 0;
  }
  await_child(child);
  const std::jthread stopper{[&] {
    await_signal(SIGTERM);
    elector.stop();
  }};
  io.run();
  return 0;
}

/// Argument: "stop_callback" or "log_hook", which blocks from a stop on SIGTERM, or a log line, until SIGUSR1.
int block_in(const Arguments& arguments) {
  std::latch unblocked{1};
  const auto block = [&] {
    say("blocked");
    unblocked.wait();
  };
  auto options = brisk();
  if (arguments.at(0) == "log_hook") {
    options.logger = {leasehold::LogLevel::info, [&](const auto&) { block(); }};
  }
  BackgroundElector elector{leasehold::lease("x"), telling(), options};
  const std::stop_callback on_stop{elector.wait_for_term().value().stop_token(), block};
  await_signal(SIGTERM);
  elector.stop();
  await_signal(SIGUSR1);
  unblocked.count_down();
  return 0;
}

/// Campaigns with every descriptor in use.
int use_up_descriptors(const Arguments& /*arguments*/) {
  boost::asio::io_context io;
  const boost::asio::signal_set opens_the_reactor{io};
  leasehold::Elector elector{leasehold::LeaseLock{{io.get_executor(), leasehold::load_config()}, "x"}};
  const rlimit few{64, 64};
  ::setrlimit(RLIMIT_NOFILE, &few);
  while (::dup(STDIN_FILENO) >= 0) {
  }
  elector.async_run([](const auto&) {});
  io.run();
  return 0;
}

}  // namespace

int main(int count, char** words) try {
  sigset_t signals{};
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const std::map<std::string, int (*)(const Arguments&)> cases{{"flood_log", flood_log},
                                                               {"exit_soon", exit_soon},
                                                               {"exit_while_working", exit_while_working},
                                                               {"exit_while_main_waits", exit_while_main_waits},
                                                               {"share_openssl", share_openssl},
                                                               {"fork_while_leading", fork_while_leading},
                                                               {"fork_under_asio", fork_under_asio},
                                                               {"block_in", block_in},
                                                               {"use_up_descriptors", use_up_descriptors}};
  return cases.at(count > 1 ? words[1] : "")({words + 2, words + count});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
