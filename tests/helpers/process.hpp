#pragma once

#include "basics.hpp"

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace test {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

/// A child process, which dies with the test however that ends.
class Process {
 public:
  /// `environment` holds `NAME=value` settings on top of ours. Proxy and cluster settings are not inherited.
  explicit Process(const Words& command, const Words& environment = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t id() const { return id_; }
  void signal(int number);
  bool running();

  /// The exit code, or 128 and the signal.
  int wait();
  int stop(int signal_number);

  [[nodiscard]] std::string out() const { return read_file(files_ / "out"); }
  [[nodiscard]] std::string err() const { return read_file(files_ / "err"); }

 private:
  Scratch files_;
  pid_t id_ = 0;
  std::optional<int> code_;
};

struct Finished {
  int code = 0;
  std::string out;
  std::string err;
};

Finished run(const Words& command, const Words& environment = {});

/// Throws unless it exits 0.
std::string must_run(const Words& command, const Words& environment = {});

}  // namespace test
