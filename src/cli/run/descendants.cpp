#include "run/descendants.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace leasehold::cli {
namespace {

struct Relative {
  pid_t id = 0;
  pid_t group = 0;
};

std::multimap<pid_t, Relative> processes_by_parent() {
  std::multimap<pid_t, Relative> processes;
  std::error_code error;
  // A /proc of another PID namespace numbers other processes.
  if (std::filesystem::read_symlink("/proc/self", error) != std::to_string(::getpid())) {
    return processes;
  }
  for (std::filesystem::directory_iterator at{"/proc", error}, end; !error && at != end; at.increment(error)) {
    std::string text;
    if (at->path().filename().string().find_first_not_of("0123456789") != std::string::npos ||
        !std::getline(std::ifstream{at->path() / "stat"}, text, '\0')) {
      continue;
    }
    // "ID (NAME) STATE PARENT GROUP", where the name may hold anything.
    std::istringstream fields{text.substr(0, text.find(' ')) + text.substr(text.rfind(')') + 1)};
    Relative process;
    char state = 0;
    if (pid_t parent = 0; fields >> process.id >> state >> parent >> process.group) {
      processes.emplace(parent, process);
    }
  }
  return processes;
}

}  // namespace

void signal_family(pid_t& group, int signal, pid_t spared) {
  const auto signal_group = [&] {
    if (group > 0 && ::kill(-group, signal) != 0 && errno == ESRCH) {
      group = 0;
    }
  };
  if (spared == 0) {
    signal_group();
  }
  auto processes = processes_by_parent();
  if (spared != 0 && processes.empty()) {
    signal_group();
  }
  for (std::vector<pid_t> parents{::getpid()}; !parents.empty();) {
    const auto child = processes.extract(parents.back());
    if (!child) {
      parents.pop_back();
      continue;
    }
    parents.push_back(child.mapped().id);
    if (spared == 0 ? child.mapped().group != group : child.mapped().id != spared) {
      ::kill(child.mapped().id, signal);
    }
  }
}

}  // namespace leasehold::cli
