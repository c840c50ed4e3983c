#pragma once

#include <leasehold/elector_control.hpp>
#include <leasehold/leasehold.h>
#include <leasehold/semaphore_control.hpp>
#include <leasehold/shards_control.hpp>
#include <leasehold/testing/sandbox.hpp>

#include "c/event_queue.hpp"
#include "runtime/background.hpp"

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

namespace leasehold::c {

template <class Control>
class ControlOf final : public Control {
 public:
  explicit ControlOf(std::shared_ptr<detail::Driver> driver) : Control{std::move(driver)} {}
};

/// It can only be asked.
class ObserverControl final : private ElectorControl {
 public:
  explicit ObserverControl(std::shared_ptr<detail::Driver> driver) : ElectorControl{std::move(driver)} {}

  using ElectorControl::identity;
  using ElectorControl::leader;
  using ElectorControl::status;
};

}  // namespace leasehold::c

/// A driver on a thread of its own, whose callbacks fill a queue.
struct leasehold_recipe {
  /// `what` is as in "an elector".
  explicit leasehold_recipe(std::string what) : kind{std::move(what)} {}
  leasehold_recipe(const leasehold_recipe&) = delete;
  leasehold_recipe& operator=(const leasehold_recipe&) = delete;
  ~leasehold_recipe();

  /// `reason` gives that of LEASEHOLD_FINISHED, and may throw its error.
  void start(std::function<std::string()> reason);

  /// Null if there is none in time.
  std::unique_ptr<leasehold::c::Event> next_event(std::chrono::nanoseconds timeout);

  void set_withdrawn(bool wish);

  /// Calls `request` with the control, if that is of a type which it takes. `verb` is for the error otherwise.
  template <class Self, class Request>
  static void ask(Self& recipe, const std::string& verb, const Request& request) {
    const auto visitor = [&](auto& chosen) {
      if constexpr (std::is_invocable_v<Request, decltype(chosen)>) {
        request(chosen);
      } else {
        leasehold::c::refuse(recipe.kind + " cannot " + verb + ". Leave this call out.");
      }
    };
    std::visit(visitor, recipe.control);
  }

  const std::string kind;
  /// The driver runs on its context.
  std::shared_ptr<leasehold::testing::Sandbox> sandbox;
  /// The driver's callbacks share it, since a closing term can keep that alive.
  const std::shared_ptr<leasehold::c::EventQueue> events = std::make_shared<leasehold::c::EventQueue>();
  std::shared_ptr<leasehold::detail::Background> background;
  std::variant<std::monostate, leasehold::c::ControlOf<leasehold::ElectorControl>, leasehold::c::ObserverControl,
               leasehold::c::ControlOf<leasehold::SemaphoreControl>, leasehold::c::ControlOf<leasehold::ShardsControl>>
      control;
  /// How many slots or shards there are.
  std::uint32_t count = 1;
  std::chrono::nanoseconds renew_deadline{};
  /// As the application wishes.
  bool withdrawn = false;
  std::optional<std::chrono::nanoseconds> hung_after;

 private:
  void watch_reader();
  void set_hung(bool hung);
  void apply_withdrawal(bool stays_out);

  bool started_ = false;
  std::stop_source over_;
  std::mutex mutex_;
  bool hung_ = false;
};
