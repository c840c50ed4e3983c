#include "world.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace simulator {

void World::at(Time time, std::function<void()> event) {
  if (free_slots_.empty()) {
    free_slots_.push_back(slots_.size());
    slots_.emplace_back();
  }
  slots_[free_slots_.back()] = std::move(event);
  queue_.push_back({std::max(time, now_), ++scheduled_, free_slots_.back()});
  free_slots_.pop_back();
  std::ranges::push_heap(queue_, std::greater{});
}

void World::run_until(Time time) {
  constexpr std::uint64_t most_events = 2'000'000;
  while (!queue_.empty() && queue_.front().time <= time) {
    std::ranges::pop_heap(queue_, std::greater{});
    const Event next = queue_.back();
    queue_.pop_back();
    now_ = next.time;
    const auto event = std::move(slots_[next.slot]);
    free_slots_.push_back(next.slot);
    event();
    require(scheduled_ < most_events, "the run is spinning");
  }
  now_ = std::max(now_, time);
}

void World::inject(Case fault, std::string_view who) {
  reach(fault);
  note(who, [&] { return case_names.at(static_cast<std::size_t>(fault)); });
}

void World::append(std::string_view who, std::string_view what) {
  std::ostringstream line;
  line << std::fixed << std::setprecision(6) << std::setw(11) << std::chrono::duration<double>{now_}.count() << "  "
       << std::left << std::setw(9) << who << what << '\n';
  timeline_ += line.str();
}

std::string describe(const std::optional<core::Record>& record) {
  if (!record) {
    return "{missing}";
  }
  const core::Spec& spec = record->spec;
  std::ostringstream text;
  text << std::fixed << std::setprecision(6) << "{" << record->uid << " v" << record->version << " '" << spec.holder
       << "' " << spec.duration.value_or(0s).count() << "s renewed "
       << std::chrono::duration<double>{spec.renew_time.value_or(core::WallTime{}).time_since_epoch()}.count();
  if (record->mark) {
    text << (has_live_mark(*record) ? " mark " : " dead mark ") << std::hex << (record->mark->instance >> 48U);
    for (const std::uint64_t deputy : record->mark->ride_out.value_or(core::RideOutMark{}).deputies) {
      text << " deputy " << (deputy >> 48U);
    }
  }
  if (record->successor) {
    text << " next '" << record->successor->identity << "' " << std::dec << record->successor->priority;
  }
  text << (record->step_down ? " step-down" : "") << (spec.acquire_time ? "" : " unacquired")
       << (spec.preferred_holder ? " prefers '" + *spec.preferred_holder + "'" : "");
  return text.str() + "}";
}

std::string describe(const core::Reply& reply) {
  const auto* failure = std::get_if<core::Failure>(&reply);
  return failure != nullptr ? make_error_code(failure->code).message()
                            : describe(std::get<core::Snapshot>(reply).record);
}

}  // namespace simulator
