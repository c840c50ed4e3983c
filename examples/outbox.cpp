// An outbox relay. Any number of replicas share its 64 shards, and print the messages that they publish.
// Usage: outbox DATABASE_FILE
// A writer adds a message with: INSERT INTO outbox (shard, body) VALUES (leasehold::shard_for(key, 64), ...)

#include <leasehold/kubernetes/store.hpp>
#include <leasehold/shards.hpp>

#include "outbox_relay.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/thread_pool.hpp>

#include <sqlite3.h>

#include <iostream>
#include <memory>
#include <stdexcept>

namespace asio = boost::asio;

namespace {

class Database {
 public:
  explicit Database(const char* file) {
    sqlite3* opened = nullptr;
    const int result = sqlite3_open(file, &opened);
    database_.reset(opened);
    check(result == SQLITE_OK && sqlite3_busy_timeout(opened, 5000) == SQLITE_OK);
    query(
        "CREATE TABLE IF NOT EXISTS outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, shard INTEGER, body TEXT NOT NULL)");
  }

  /// Returns the first row, if there is one.
  std::optional<Message> query(const std::string& sql) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &prepared, nullptr) == SQLITE_OK);
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement{prepared, sqlite3_finalize};
    const int result = sqlite3_step(prepared);
    check(result == SQLITE_ROW || result == SQLITE_DONE);
    if (result == SQLITE_DONE) {
      return std::nullopt;
    }
    return Message{sqlite3_column_int64(prepared, 0), reinterpret_cast<const char*>(sqlite3_column_text(prepared, 1))};
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) {
      throw std::runtime_error{sqlite3_errmsg(database_.get())};
    }
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

/// Stands for your broker's client.
asio::awaitable<void> print(const Message& message) {
  std::cout << message.body
            << std::endl;  // NOLINT(performance-avoid-endl): it must be out before it is marked as sent.
  co_return;
}

void serve(Database& database) {
  asio::io_context io;
  asio::thread_pool pool{1};
  const Relay relay{
      pool.get_executor(),
      [&](leasehold::Shard shard) {
        return database.query("SELECT id, body FROM outbox WHERE shard = " + std::to_string(shard) + " ORDER BY id");
      },
      [&](const Message& sent) { database.query("DELETE FROM outbox WHERE id = " + std::to_string(sent.id)); }, print};

  leasehold::Shards shards{leasehold::kubernetes_store().open({io.get_executor()}), "outbox", {.count = 64}};
  shards.run_for_each(io.get_executor(), relay);

  asio::signal_set signals{io, SIGINT, SIGTERM};
  signals.async_wait([&](auto...) { shards.stop(); });
  shards.async_run([&](auto...) { signals.cancel(); });
  io.run();
}

}  // namespace

int main(int count, char** words) try {
  if (count != 2) {
    std::cerr << "usage: outbox DATABASE_FILE\n";
    return 2;
  }
  Database database{words[1]};
  serve(database);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
