// A worker that finishes its job before it hands over, and fences its writes. Usage: worker LEDGER_FILE

#include <leasehold/leasehold.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <thread>

namespace {

/// Stands for your database. It is the resource, not the writer, that must compare the tokens.
bool append_unless_fenced(const std::string& ledger, std::uint64_t token, const std::string& entry) {
  const int lock = ::open(ledger.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  bool accepted = lock >= 0 && ::flock(lock, LOCK_EX) == 0;
  std::ifstream earlier{ledger};
  std::string rest;
  for (std::uint64_t seen = 0; earlier >> seen && std::getline(earlier, rest);) {
    accepted = accepted && seen <= token;
  }
  accepted = accepted && (std::ofstream{ledger, std::ios::app} << token << ' ' << entry << '\n' << std::flush).good();
  ::close(lock);
  return accepted;
}

bool do_job(const leasehold::Term& term, const std::string& ledger) {
  // valid() catches most lost terms early. The token catches a pause between that check and the write.
  const auto write = [&](const char* entry) {
    return term.valid() && append_unless_fenced(ledger, term.token(), entry);
  };
  if (!write("begin")) {
    return false;
  }
  std::this_thread::sleep_for(std::chrono::milliseconds{200});
  return write("end");
}

void work(const leasehold::Term& term, const std::string& ledger) {
  // The guard holds back a release until the job is done. Once a stop has begun there is none to be had.
  while (const auto guard = term.keep()) {
    if (!do_job(term, ledger)) {
      std::cerr << "a job was abandoned\n";
      std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(term.remaining(), std::chrono::seconds{1}));
    }
  }
}

}  // namespace

int main(int count, char** words) try {
  if (count != 2) {
    std::cerr << "usage: worker LEDGER_FILE\n";
    return 2;
  }
  const std::string ledger = words[1];
  boost::asio::io_context io;
  const leasehold::Client client{io.get_executor(), leasehold::load_config()};
  std::jthread worker;
  // A new term starts only when the last one's guards are gone, so the thread that this replaces has finished.
  leasehold::Elector elector{
      leasehold::LeaseLock{client, "ledger"},
      {.on_started_leading = [&](const leasehold::Term& term) { worker = std::jthread{work, term, ledger}; }}};

  boost::asio::signal_set signals{io, SIGINT, SIGTERM};
  signals.async_wait([&](auto...) { elector.stop(); });
  elector.async_run([&](auto...) { signals.cancel(); });
  io.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
