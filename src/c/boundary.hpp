#pragma once

#include <leasehold/core/error.hpp>
#include <leasehold/leasehold.h>

#include <pthread.h>

#include <chrono>
#include <exception>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

struct leasehold_error {
  std::string code;
  std::string message;
};

// What every function of the C API does with its arguments, its results and its exceptions.
namespace leasehold::c {

leasehold_error error_from(const std::exception_ptr& exception);

/// The exception in flight, for the caller to free.
leasehold_error* caught_error() noexcept;

/// pthread_cancel() would unwind through functions that may not throw.
class NoCancellation {
 public:
  NoCancellation() noexcept { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation() { ::pthread_setcancelstate(previous_, nullptr); }

 private:
  int previous_ = PTHREAD_CANCEL_ENABLE;
};

template <class Code>
leasehold_error* guarded(const Code& code) noexcept {
  const NoCancellation uninterrupted;
  try {
    code();
    return nullptr;
  } catch (...) {
    return caught_error();
  }
}

[[noreturn]] void refuse(const std::string& diagnostic);

template <class Type>
Type* given(Type* pointer, const char* parameter) {
  if (pointer == nullptr) {
    refuse(std::string{"a null pointer was given for `"} + parameter + "`. Pass one that is not null.");
  }
  return pointer;
}

/// Where a result goes, which is null until there is one.
template <class Type>
Type*& cleared(Type** result, const char* parameter) {
  return *given(result, parameter) = nullptr;
}

/// A result that the caller need not ask for.
class TextResult {
 public:
  explicit TextResult(char** place);

  void prepare(std::string_view text);
  /// Apart, so that a function with two results gives both or neither.
  void deliver() noexcept;

 private:
  char** place_;
  std::unique_ptr<char[]> text_;
};

/// Sleeps for `time`, unless a stop is requested. Returns whether one is.
bool await_stop(const std::stop_token& stop, std::chrono::nanoseconds time);

/// Saturates.
std::chrono::nanoseconds from_seconds(double seconds, const char* parameter);

}  // namespace leasehold::c
