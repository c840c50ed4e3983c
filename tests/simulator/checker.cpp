#include "checker.hpp"

#include <algorithm>

namespace simulator {

void Checker::check_alone(const Process& leader) const {
  for (const Process* other : processes_) {
    const bool both_client_go = leader.machine().runs_client_go && other->machine().runs_client_go;
    if (other != &leader && !both_client_go && other->alive() && other->leads() && leader.leads()) {
      throw Violation{"two leaders: " + leader.name() + " and " + other->name()};
    }
  }
}

void Checker::check_token(std::uint64_t token) {
  require(token > last_token_, "a token did not rise");
  last_token_ = token;
}

void Checker::check_write(const Process& writer, const core::Record& record) const {
  const auto& current = server_.record();
  const auto& last = server_.last_write();
  if (!current || current->spec.holder.empty() || last.writer == nullptr || last.writer == &writer ||
      current->spec != last.record.spec || current->spec == record.spec ||
      (!current->spec.acquire_time && current->spec.holder == writer.machine().identity)) {  // Twins share a grant.
    return;
  }
  const Time unchanged_for = (world_.now() - last.time) * writer.machine().rate / 1000;
  const auto& ride_out = has_live_mark(*current) ? current->mark->ride_out : std::nullopt;
  const bool releases_early =
      ride_out && record.spec.holder.empty() &&
      (ride_out->deputies.empty() || std::ranges::count(ride_out->deputies, writer.instance()) > 0);
  if (releases_early) {
    world_.reach(ride_out->deputies.empty() ? Case::released_by_anybody : Case::released_by_deputy);
  }
  if (unchanged_for + 1us < (releases_early ? ride_out->lease_duration : current->spec.duration.value_or(0s))) {
    throw Violation{writer.name() + " wrote over the live Lease of " + last.writer->name()};
  }
}

const Process* Checker::leader() const {
  const auto found =
      std::ranges::find_if(processes_, [](const Process* each) { return each->alive() && each->leads(); });
  return found == processes_.end() ? nullptr : *found;
}

void Checker::saw(const Process& process, const core::Snapshot& snapshot) {
  Seen& seen = seen_[&process];
  const auto version = snapshot.record ? snapshot.record->version : snapshot.missing_at;
  if (version != 0 && version < seen.version) {
    world_.reach(Case::stale_answer);
  } else if (version != 0) {
    seen.version = version;
    if (snapshot.record && !snapshot.record->spec.holder.empty() && has_live_mark(*snapshot.record)) {
      seen.term = snapshot.record->mark;
    }
  }
}

template <class Predicate>
bool Checker::all_saw(const Predicate& predicate) const {
  return std::ranges::all_of(processes_, [&](const Process* each) {
    const auto found = seen_.find(each);
    return !each->alive() || each->machine().runs_client_go || (found != seen_.end() && predicate(found->second));
  });
}

bool Checker::all_saw_the_term() const {
  const core::Record& written = server_.last_write().record;
  // A waiting grant still bears the mark of the term that it waits for.
  return all_saw([&](const Seen& seen) { return !written.mark || seen.term == written.mark; });
}

bool Checker::all_saw_the_latest_version() const {
  return all_saw_the_term() && all_saw([&](const Seen& seen) { return seen.version == server_.list().missing_at; });
}

}  // namespace simulator
