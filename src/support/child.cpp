#include "support/child.hpp"

#include "support/descriptor.hpp"
#include "support/logging.hpp"
#include "support/strings.hpp"
#include "support/this_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

namespace leasehold::detail {
namespace {

std::vector<std::string> environment_for(const ChildCommand& command) {
  std::map<std::string, std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    entries.emplace(text.substr(0, text.find('=')), text);
  }
  for (const auto& [name, value] : command.environment) {
    entries[name].assign(name).append("=").append(value);
  }
  std::vector<std::string> list;
  list.reserve(entries.size());
  for (auto& [name, text] : entries) {
    list.push_back(std::move(text));
  }
  return list;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (auto& text : texts) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

/// Empty if it is not in PATH.
std::filesystem::path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return name;
  }
  const auto folders = environment("PATH");
  for (const auto folder : split(folders, ':')) {
    auto file = std::filesystem::path{folder} / name;
    if (std::error_code ignored;
        !folders.empty() && is_regular_file(file, ignored) && ::access(file.c_str(), X_OK) == 0) {
      return file;
    }
  }
  return {};
}

/// Shared by the thread that minds the child, and the executor, which may kill it.
class Child {
 public:
  explicit Child(ChildCommand command) : command_{std::move(command)}, environment_{environment_for(command_)} {}

  void run() {
    program_ = find_program(command_.words.front());
    if (!program_.empty() && program_.is_relative() && command_.words.front().find('/') == std::string::npos) {
      result_.end = ChildResult::End::in_working_folder;
      return;
    }
    std::array<int, 2> output_ends{-1, -1};
    std::array<int, 2> error_ends{-1, -1};
    const bool piped = ::pipe2(output_ends.data(), O_CLOEXEC) == 0 && ::pipe2(error_ends.data(), O_CLOEXEC) == 0;
    result_.number = piped ? 0 : errno;
    const Descriptor output{output_ends[0]};
    const Descriptor errors{error_ends[0]};
    {
      const Descriptor output_end{above_standard_streams(output_ends[1])};
      const Descriptor error_end{above_standard_streams(error_ends[1])};
      result_.number = piped ? spawn(output_end, error_end) : result_.number;
    }
    if (result_.number == 0) {
      collect(output, errors);
    }
  }

  void kill() {
    if (home_ != this_process()) {
      return;
    }
    const std::scoped_lock lock{mutex_};
    killed_ = true;
    if (pid_ > 0) {
      ::kill(command_.shares_input ? pid_ : -pid_, SIGKILL);
    }
  }

  ChildResult take_result() { return std::move(result_); }

 private:
  /// Returns an errno.
  int spawn(const Descriptor& output, const Descriptor& errors) {
    posix_spawn_file_actions_t files{};
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output.get(), STDOUT_FILENO);
    if (!command_.shares_input) {
      posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
      posix_spawn_file_actions_adddup2(&files, errors.get(), STDERR_FILENO);
    }
    posix_spawnattr_t attributes{};
    posix_spawnattr_init(&attributes);
    sigset_t signals{};
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    // A group of its own could not read the terminal.
    const int group = command_.shares_input ? 0 : POSIX_SPAWN_SETPGROUP;
    posix_spawnattr_setflags(&attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | group));

    // Not under the lock, since an exec can hang on its file system.
    pid_t pid = 0;
    const int error = ::posix_spawn(&pid, program_.c_str(), &files, &attributes, pointers_to(command_.words).data(),
                                    pointers_to(environment_).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);

    std::unique_lock lock{mutex_};
    pid_ = error == 0 ? pid : 0;
    if (killed_) {
      lock.unlock();
      kill();
    }
    return error;
  }

  // The exit is polled for, since a daemon that the child leaves behind may hold the pipe open.
  void collect(const Descriptor& output, const Descriptor& errors) {
    const auto began = std::chrono::steady_clock::now();
    std::array<pollfd, 2> pipes{{{output.get(), POLLIN, 0}, {errors.get(), POLLIN, 0}}};
    std::optional<ChildResult::End> cut_short;
    bool exited = false;
    for (;;) {
      const int wait_ms = pipes[0].fd < 0 ? 1 : 20;
      const bool has_more = ::poll(pipes.data(), pipes.size(), exited ? 0 : wait_ms) > 0;
      result_.output += read_some(pipes[0]);
      if (auto complaint = read_some(pipes[1]); !complaint.empty()) {
        write_to_stderr(std::move(complaint));
      }
      if (exited && !has_more) {
        break;
      }
      const bool too_much = result_.output.size() > command_.most_output_bytes;
      if (!cut_short && (too_much || std::chrono::steady_clock::now() - began >= command_.timeout)) {
        cut_short = too_much ? ChildResult::End::said_too_much : ChildResult::End::timed_out;
        pipes[0].fd = pipes[1].fd = -1;
        kill();
      }
      exited = exited || reap();
    }
    result_.end = cut_short.value_or(result_.end);
  }

  /// Takes a pipe that has ended out of the poll.
  static std::string read_some(pollfd& pipe) {
    std::array<char, 4096> block{};
    const auto count = pipe.revents == 0 ? 0 : ::read(pipe.fd, block.data(), block.size());
    pipe.fd = pipe.revents != 0 && count <= 0 ? -1 : pipe.fd;
    return {block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
  }

  /// Under the lock, so that kill() never aims at a process id that has been reused.
  bool reap() {
    const std::scoped_lock lock{mutex_};
    int status = 0;  // Stays a success if the application reaps children itself: then the output decides.
    if (::waitpid(pid_, &status, WNOHANG) == 0) {
      return false;
    }
    pid_ = 0;
    result_.end = WIFSIGNALED(status) ? ChildResult::End::signalled : ChildResult::End::exited;
    result_.number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    return true;
  }

  const ProcessTag home_ = this_process();
  ChildCommand command_;
  std::vector<std::string> environment_;
  std::filesystem::path program_;
  ChildResult result_;
  std::mutex mutex_;
  pid_t pid_ = 0;
  bool killed_ = false;
};

}  // namespace

Operation run_child(const Executor& executor, ChildCommand command, std::function<void(ChildResult)> handler) {
  auto child = std::make_shared<Child>(std::move(command));
  auto thread = std::make_shared<Operation>(in_background(
      executor, [child] { child->run(); }, [child, handler = std::move(handler)] { handler(child->take_result()); }));
  return Operation{[child, thread] { child->kill(); }};
}

}  // namespace leasehold::detail
