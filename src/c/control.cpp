// What can be asked of a recipe that is open.

#include <leasehold/metrics.hpp>

#include "c/option_reader.hpp"
#include "c/recipe.hpp"

#include <algorithm>
#include <span>

namespace leasehold::c {
namespace {

template <class Recipe, class Request>
void ask(Recipe* recipe, const std::string& verb, const Request& request) {
  leasehold_recipe::ask(*given(recipe, "recipe"), verb, request);
}

/// A Status for each Lease, or one ShardsStatus.
template <class Control>
auto statuses_of(const Control& control) -> std::vector<decltype(control.status())> {
  return {control.status()};
}

std::vector<Status> statuses_of(const SemaphoreControl& control) { return control.statuses(); }

template <class Kind>
std::string describe_statuses(const std::vector<Kind>& statuses, const std::string& what) {
  if (what == "metrics") {
    return to_prometheus(std::span{statuses});
  }
  const auto sentence = what == "stuck" ? &Kind::stuck : &Kind::trouble;
  const auto found = std::ranges::find_if_not(statuses, [](const std::string& text) { return text.empty(); }, sentence);
  return found == statuses.end() ? "" : (*found).*sentence;
}

std::string describe(const leasehold_recipe* recipe, const std::string& what) {
  choose("the text to get", what, {"identity", "metrics", "trouble", "stuck", "renew_deadline"});
  if (what == "renew_deadline") {
    return detail::decimal(static_cast<std::uint64_t>(given(recipe, "recipe")->renew_deadline.count()), 1'000'000'000);
  }
  std::string text;
  ask(recipe, "be described", [&](const auto& control) -> decltype(void(control.identity())) {
    text = what == "identity" ? control.identity() : describe_statuses(statuses_of(control), what);
  });
  return text;
}

template <class Control>
auto holder_in(const Control& control, std::uint32_t /*index*/) -> decltype(control.leader()) {
  return control.leader();
}

Leader holder_in(const SemaphoreControl& control, std::uint32_t slot) { return control.statuses().at(slot).leader; }

Leader holder_in(const ShardsControl& control, Shard shard) {
  const auto owner = control.owner(shard).value_or(ShardOwner{});
  return {owner.identity, owner.value};
}

Leader find_holder(const leasehold_recipe* recipe, std::uint32_t index) {
  if (index >= given(recipe, "recipe")->count) {
    refuse("there is no index " + std::to_string(index) + " in " + recipe->kind + ". It goes from 0 to " +
           std::to_string(recipe->count - 1) + ".");
  }
  Leader holder;
  ask(recipe, "have a holder",
      [&](const auto& control) -> decltype(void(holder_in(control, index))) { holder = holder_in(control, index); });
  return holder;
}

void change_option(leasehold_recipe* recipe, const std::string& option, const std::string& text) {
  if (choose("the option to set", option, {"value", "priority"}) == 0) {
    ask(recipe, "change its value", [&](auto& control) -> decltype(control.publish(text)) { control.publish(text); });
  } else {
    std::int32_t priority = 0;
    parse(option, text, priority);
    ask(recipe, "have a priority",
        [&](auto& control) -> decltype(control.set_priority(priority)) { control.set_priority(priority); });
  }
}

void step_down(leasehold_recipe* recipe, const std::string& heir) {
  if (heir.empty()) {
    ask(recipe, "step down", [](auto& control) -> decltype(control.step_down()) { control.step_down(); });
  } else {
    ask(recipe, "name an heir", [&](auto& control) -> decltype(control.step_down(heir)) { control.step_down(heir); });
  }
}

}  // namespace
}  // namespace leasehold::c

using leasehold::c::given;
using leasehold::c::guarded;
using leasehold::c::TextResult;

leasehold_error* leasehold_stop(leasehold_recipe* recipe) {
  return guarded([&] { given(recipe, "recipe")->background->driver()->stop(); });
}

void leasehold_close(leasehold_recipe* recipe) {
  const leasehold::c::NoCancellation uninterrupted;
  // In a forked child, destroying anything could hang.
  if (recipe != nullptr && !recipe->background->driver()->inherited()) {
    delete recipe;
  }
}

int leasehold_fd(const leasehold_recipe* recipe) { return recipe != nullptr ? recipe->events->descriptor() : -1; }

leasehold_error* leasehold_next_event(leasehold_recipe* recipe, double timeout, leasehold_event** event) {
  return guarded([&] {
    auto& result = leasehold::c::cleared(event, "event");
    const auto wait = timeout < 0 ? std::chrono::nanoseconds::max() : leasehold::c::from_seconds(timeout, "timeout");
    result = given(recipe, "recipe")->next_event(wait).release();
  });
}

void leasehold_event_free(leasehold_event* event) { delete static_cast<leasehold::c::Event*>(event); }

leasehold_error* leasehold_step_down(leasehold_recipe* recipe, const char* heir) {
  return guarded([&] { leasehold::c::step_down(recipe, heir != nullptr ? heir : ""); });
}

leasehold_error* leasehold_withdraw(leasehold_recipe* recipe) {
  return guarded([&] { given(recipe, "recipe")->set_withdrawn(true); });
}

leasehold_error* leasehold_rejoin(leasehold_recipe* recipe) {
  return guarded([&] { given(recipe, "recipe")->set_withdrawn(false); });
}

leasehold_error* leasehold_set(leasehold_recipe* recipe, const char* option, const char* value) {
  return guarded([&] { leasehold::c::change_option(recipe, given(option, "option"), given(value, "value")); });
}

leasehold_error* leasehold_get(const leasehold_recipe* recipe, const char* what, char** text) {
  return guarded([&] {
    TextResult result{given(text, "text")};
    result.prepare(leasehold::c::describe(recipe, given(what, "what")));
    result.deliver();
  });
}

leasehold_error* leasehold_holder(const leasehold_recipe* recipe, uint32_t index, char** identity, char** value) {
  return guarded([&] {
    TextResult who{identity};
    TextResult what{value};
    const leasehold::Leader holder = leasehold::c::find_holder(recipe, index);
    who.prepare(holder.identity);
    what.prepare(holder.value);
    who.deliver();
    what.deliver();
  });
}

leasehold_error* leasehold_shard_for(const void* key, size_t size, uint32_t count, uint32_t* shard) {
  return guarded([&] {
    if (count == 0) {
      leasehold::c::refuse("the count of shards is 0. Give the group's own.");
    }
    const std::string_view bytes{size == 0 ? "" : static_cast<const char*>(given(key, "key")), size};
    *given(shard, "shard") = leasehold::shard_for(bytes, count);
  });
}
