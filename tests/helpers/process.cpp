#include "process.hpp"

#include "support/descriptor.hpp"
#include "support/strings.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <stdexcept>

namespace test {
namespace {

using leasehold::detail::Descriptor;

Words environment_with(const Words& settings) {
  std::map<std::string, std::string> by_name;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const auto name = text.substr(0, text.find('='));
    if (!leasehold::detail::lower_case(name).ends_with("_proxy") && !name.starts_with("KUBE") &&
        !name.starts_with("NOMAD_") && name != "POD_NAMESPACE") {
      by_name[name] = text;
    }
  }
  by_name["HOME"] = "HOME=/nonexistent";  // A developer's own cluster must never be found.
  for (const auto& text : settings) {
    by_name[text.substr(0, text.find('='))] = text;
  }
  Words words;
  for (const auto& [name, text] : by_name) {
    words.push_back(text);
  }
  return words;
}

std::vector<char*> null_terminated(Words& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t index = 0; index < words.size(); ++index) {
    pointers[index] = words[index].data();
  }
  return pointers;
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Process::Process(const Words& command, const Words& environment) {
  Words words = command;
  if (words.front().find('/') == std::string::npos) {
    words.front() = find_program(words.front()).string();
  }
  if (words.front().empty()) {
    throw std::runtime_error{command.front() + " is not installed; ./dev test installs it"};
  }
  Words variables = environment_with(environment);
  const auto arguments = null_terminated(words);
  const auto settings = null_terminated(variables);
  const Descriptor input{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
  const Descriptor output{::open((files_ / "out").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
  const Descriptor errors{::open((files_ / "err").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
  id_ = ::fork();
  if (id_ < 0) {
    throw std::runtime_error{"cannot fork"};
  }
  if (id_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
    ::dup2(input.get(), STDIN_FILENO);
    ::dup2(output.get(), STDOUT_FILENO);
    ::dup2(errors.get(), STDERR_FILENO);
    ::execve(arguments.front(), arguments.data(), settings.data());
    ::_exit(127);
  }
}

Process::~Process() {
  if (running()) {
    ::kill(id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }
}

void Process::signal(int number) {
  if (running()) {
    ::kill(id_, number);
  }
}

bool Process::running() {
  if (int status = 0; !code_ && ::waitpid(id_, &status, WNOHANG) == id_) {
    code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !code_;
}

int Process::wait() {
  if (!eventually([&] { return !running(); })) {
    throw std::runtime_error{"the process does not exit: " + err()};
  }
  return code_.value_or(-1);
}

int Process::stop(int signal_number) {
  signal(signal_number);
  return wait();
}

Finished run(const Words& command, const Words& environment) {
  Process process{command, environment};
  const int code = process.wait();
  return {code, process.out(), process.err()};
}

std::string must_run(const Words& command, const Words& environment) {
  auto finished = run(command, environment);
  if (finished.code != 0) {
    throw std::runtime_error{command.front() + " failed: " + finished.err + finished.out};
  }
  return finished.out;
}

}  // namespace test
