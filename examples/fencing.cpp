// A leader can be paused between checking its term and writing. Only the store can refuse that write, by its token.
// Usage: fencing DATABASE_FILE [pause]
// With `pause` it stops itself at that very point. Start another, let it take over, and send the first SIGCONT.

#include <leasehold/background_elector.hpp>
#include <leasehold/kubernetes/lease.hpp>

#include <sqlite3.h>

#include <csignal>
#include <iostream>
#include <stdexcept>

using namespace std::chrono_literals;

namespace {

class Ledger {
 public:
  explicit Ledger(const char* file) {
    sqlite3* opened = nullptr;
    const int result = sqlite3_open(file, &opened);
    database_.reset(opened);
    check(result == SQLITE_OK && sqlite3_busy_timeout(opened, 5000) == SQLITE_OK &&
          sqlite3_exec(opened, "CREATE TABLE IF NOT EXISTS entries (token INTEGER)", nullptr, nullptr, nullptr) ==
              SQLITE_OK);
  }

  /// The comparison and the write are one statement, so no pause can come between them.
  bool append(std::uint64_t token) {
    constexpr const char* sql =
        "INSERT INTO entries SELECT ?1 WHERE ?1 >= (SELECT coalesce(max(token), 0) FROM entries)";
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql, -1, &prepared, nullptr) == SQLITE_OK);
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement{prepared, sqlite3_finalize};
    check(sqlite3_bind_int64(prepared, 1, static_cast<sqlite3_int64>(token)) == SQLITE_OK &&
          sqlite3_step(prepared) == SQLITE_DONE);
    return sqlite3_changes(database_.get()) == 1;
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) {
      throw std::runtime_error{sqlite3_errmsg(database_.get())};
    }
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

}  // namespace

int main(int count, char** words) try {
  if (count < 2) {
    std::cerr << "usage: fencing DATABASE_FILE [pause]\n";
    return 2;
  }
  Ledger ledger{words[1]};
  const leasehold::BackgroundElector elector{leasehold::lease("ledger"), {}, {.timings = {4s, 3s, 500ms}}};
  const auto term = elector.wait_for_term(1min);
  if (!term || !term->valid()) {
    std::cerr << "never led\n";
    return 1;
  }
  if (count > 2) {
    std::cout << "pausing" << std::endl;  // NOLINT(performance-avoid-endl): it must be out before the pause.
    static_cast<void>(std::raise(SIGSTOP));
  }
  std::cout << (ledger.append(term->token()) ? "accepted " : "refused ") << term->token() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
