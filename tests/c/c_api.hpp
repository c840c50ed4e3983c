#pragma once

#include <leasehold/leasehold.h>

#include "catch.hpp"

#include <poll.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace test {

struct FreeHandle {
  void operator()(leasehold_store* store) const { leasehold_store_close(store); }
  void operator()(leasehold_recipe* recipe) const { leasehold_close(recipe); }
  void operator()(leasehold_event* event) const { leasehold_event_free(event); }
  void operator()(leasehold_term* term) const { leasehold_term_free(term); }
  void operator()(leasehold_error* error) const { leasehold_error_free(error); }
  void operator()(char* text) const { leasehold_text_free(text); }
};

template <class Handle>
using Owned = std::unique_ptr<Handle, FreeHandle>;

/// Its code and its message, or "ok".
inline std::string outcome(leasehold_error* error) {
  const Owned<leasehold_error> owned{error};
  return owned ? std::string{leasehold_error_code(error)} + ": " + leasehold_error_message(error) : "ok";
}

inline void must(leasehold_error* error) { REQUIRE(outcome(error) == "ok"); }

template <class Handle, class Function, class... Arguments>
Owned<Handle> made_by(Function function, Arguments... arguments) {
  Handle* handle = nullptr;
  must(function(arguments..., &handle));
  return Owned<Handle>{handle};
}

using OptionWords = std::vector<const char*>;

inline OptionWords ended(OptionWords words) {
  words.push_back(nullptr);
  return words;
}

class CStore {
 public:
  explicit CStore(const char* kind = "sandbox", const OptionWords& options = {})
      : store_{made_by<leasehold_store>(leasehold_store_open, kind, ended(options).data())} {}

  [[nodiscard]] leasehold_store* get() const { return store_.get(); }

  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::string act(const char* action, const char* argument = nullptr) const {
    return made_by<char>(leasehold_sandbox_do, get(), action, argument).get();
  }

  void settle() const { act("advance", "0"); }

 private:
  Owned<leasehold_store> store_;
};

/// A recipe named "x", and the terms that it has been given.
class CRecipe {
 public:
  template <class Open, class... Own>
  CRecipe(Open open, const CStore& store, OptionWords options, Own... own) {
    options.insert(options.end(), {"log", "events"});
    recipe_ = made_by<leasehold_recipe>(open, store.get(), "x", own..., ended(options).data());
  }

  [[nodiscard]] leasehold_recipe* get() const { return recipe_.get(); }
  [[nodiscard]] leasehold_term* term(std::uint32_t index = 0) const { return terms.at(index).get(); }

  [[nodiscard]] bool is_readable() const {
    pollfd descriptor{leasehold_fd(get()), POLLIN, 0};
    return ::poll(&descriptor, 1, 0) == 1;
  }

  [[nodiscard]] std::string text(const char* what) const { return made_by<char>(leasehold_get, get(), what).get(); }

  /// The next event about a term or the end, in words. Empty if there is none in time.
  std::string next(double timeout = 60) {
    while (const auto event = made_by<leasehold_event>(leasehold_next_event, get(), timeout)) {
      switch (event->type) {
        case LEASEHOLD_STARTED:
          terms[event->index].reset(event->term);
          tick = event->tick;
          CHECK(event->token == leasehold_term_token(event->term));
          return "started";
        case LEASEHOLD_STOPPING: return "stopping";
        case LEASEHOLD_STOPPED: return std::string{"stopped "} + event->reason;
        case LEASEHOLD_LEADER: leaders.push_back(std::string{event->identity} + event->value); break;
        case LEASEHOLD_LOG: log += std::string{event->level} + ": " + event->message + "\n"; break;
        default:
          return std::string{"finished "} + event->reason + (event->error != nullptr ? " with " : "") +
                 leasehold_error_code(event->error);
      }
    }
    return "";
  }

  /// All those that wait.
  std::string news() {
    std::string all;
    for (std::string one; !one.starts_with("finished");) {
      one = next(0);
      if (one.empty()) {
        break;
      }
      all += (all.empty() ? "" : ", ") + one;
    }
    return all;
  }

 private:
  Owned<leasehold_recipe> recipe_;

 public:
  // After the recipe, so that they are freed before it is closed.
  std::map<std::uint32_t, Owned<leasehold_term>> terms;
  std::int64_t tick = 0;
  std::vector<std::string> leaders;
  std::string log;
};

}  // namespace test
