#include "basics.hpp"

#include <leasehold/core/error.hpp>

#include "support/strings.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

namespace test {
namespace fs = std::filesystem;

namespace {

void set_variable(const std::string& name, const std::optional<std::string>& value) {
  if (value) {
    ::setenv(name.c_str(), value->c_str(), 1);
  } else {
    ::unsetenv(name.c_str());
  }
}

}  // namespace

bool eventually(const std::function<bool()>& condition, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (std::chrono::microseconds pause{100}; !condition();
       pause = std::min(pause * 2, std::chrono::microseconds{20'000})) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(pause);
  }
  return true;
}

std::string error_from(const std::function<void()>& code) {
  try {
    code();
  } catch (const leasehold::Error& error) {
    return error.what();
  }
  return "no error";
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + part.size())) {
    ++count;
  }
  return count;
}

std::string replaced(std::string text, std::string_view part, std::string_view by) {
  if (text.find(part) == std::string::npos) {
    throw std::logic_error{"nothing to replace: " + std::string{part}};
  }
  boost::replace_all(text, part, by);
  return text;
}

std::string read_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream{path, std::ios::binary}.rdbuf();
  return text.str();
}

fs::path find_program(const std::string& name) {
  using leasehold::detail::environment;
  const auto folders = environment("KUBEBUILDER_ASSETS") + ":" + environment("PATH");
  for (const fs::path folder : leasehold::detail::split(folders, ':')) {
    if (std::error_code ignored; !folder.empty() && fs::is_regular_file(folder / name, ignored)) {
      return folder / name;
    }
  }
  return {};
}

Scratch::Scratch() {
  std::string pattern = (fs::temp_directory_path() / "leasehold-test-XXXXXX").string();
  if (::mkdtemp(pattern.data()) == nullptr) {
    throw std::runtime_error{"cannot make " + pattern};
  }
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, std::string_view text) const {
  const auto path = path_ / name;
  fs::create_directories(path.parent_path());
  std::ofstream{path_ / ".new", std::ios::binary} << text;
  fs::permissions(path_ / ".new", text.starts_with("#!") ? fs::perms::owner_exec : fs::perms::none,
                  fs::perm_options::add);
  fs::rename(path_ / ".new", path);
  return path.string();
}

std::string Scratch::write_script(const std::string& name, const std::string& body) const {
  return write(name, "#!/bin/sh\ncd '" + path_.string() + "'\n" + body + "\n");
}

Variable::Variable(std::string name, const std::optional<std::string>& value) : name_{std::move(name)} {
  if (const char* previous = std::getenv(name_.c_str())) {
    previous_ = previous;
  }
  set_variable(name_, value);
}

Variable::~Variable() { set_variable(name_, previous_); }

}  // namespace test
