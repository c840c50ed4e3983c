#include "c/boundary.hpp"

#include <leasehold/version.hpp>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <mutex>
#include <new>

namespace leasehold::c {
namespace {

/// Both texts fit inside their strings, so making it allocates nothing.
leasehold_error* out_of_memory() noexcept {
  static leasehold_error error{"system", "out of memory"};
  return &error;
}

}  // namespace

leasehold_error error_from(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return {std::string{to_string(static_cast<Errc>(error.code().value()))}, error.what()};
  } catch (const std::exception& error) {
    return {"system", error.what()};
  }
}

leasehold_error* caught_error() noexcept {
  try {
    return new leasehold_error{error_from(std::current_exception())};
  } catch (...) {
    return out_of_memory();
  }
}

void refuse(const std::string& diagnostic) { throw Error{Errc::invalid_options, diagnostic}; }

TextResult::TextResult(char** place) : place_{place} { deliver(); }

void TextResult::prepare(std::string_view text) {
  text_ = std::make_unique<char[]>(text.size() + 1);
  text.copy(text_.get(), text.size());
}

void TextResult::deliver() noexcept {
  if (place_ != nullptr) {
    *place_ = text_.release();
  }
}

bool await_stop(const std::stop_token& stop, std::chrono::nanoseconds time) {
  std::mutex unshared;
  std::unique_lock lock{unshared};
  return std::condition_variable_any{}.wait_for(lock, stop,
                                                std::min<std::chrono::nanoseconds>(time, std::chrono::years{100}),
                                                [&] { return stop.stop_requested(); });
}

std::chrono::nanoseconds from_seconds(double seconds, const char* parameter) {
  using std::chrono::nanoseconds;
  if (std::isnan(seconds) || seconds < 0) {
    refuse(std::string{"`"} + parameter + "` is negative or not a number. Give it in seconds.");
  }
  const std::chrono::duration<double> time{seconds};
  return time > std::chrono::years{100} ? nanoseconds::max() : std::chrono::duration_cast<nanoseconds>(time);
}

}  // namespace leasehold::c

const char* leasehold_version() { return LEASEHOLD_VERSION; }

const char* leasehold_error_code(const leasehold_error* error) { return error != nullptr ? error->code.c_str() : ""; }

const char* leasehold_error_message(const leasehold_error* error) {
  return error != nullptr ? error->message.c_str() : "";
}

void leasehold_error_free(leasehold_error* error) {
  if (error != leasehold::c::out_of_memory()) {
    delete error;
  }
}

void leasehold_text_free(char* text) { delete[] text; }  // NOLINT(readability-non-const-parameter)
