#include <leasehold/membership.hpp>
#include <leasehold/report.hpp>

#include "common/commands.hpp"
#include "common/output.hpp"
#include "common/session.hpp"
#include "common/stores.hpp"
#include "common/usage.hpp"
#include "support/await.hpp"
#include "watch/ending_recorder.hpp"
#include "watch/table_printer.hpp"

#include <map>

namespace leasehold::cli {
namespace {

using core::Ending;

/// Tells of terms as they start and end, and times them and the gaps on our own clock.
class TermPrinter {
 public:
  TermPrinter(EventPrinter& events, EndingRecorder& endings) : events_{events}, endings_{endings} {}

  void tell(const MembershipUpdate& news) {
    if (!news.known) {
      events_.print({{"event", "unknown"}}, painted(Colour::yellow, "out of touch with the server"));
    }
    for (auto change = news.changes.begin(); change != news.changes.end(); ++change) {
      if (change->kind == MemberChange::Kind::joined) {
        started(change->member);
      } else {
        const auto next = std::next(change);
        ended(*change, next != news.changes.end() && next->member.lease == change->member.lease);
      }
    }
    if (news.known && !in_touch_) {
      events_.print({{"event", "watching"}}, "watching for changes");
    }
    in_touch_ = news.known;
  }

 private:
  using Time = std::chrono::steady_clock;

  /// Ends of terms that are remembered, for the gaps after them.
  static constexpr std::size_t most_remembered = 100'000;

  void started(const Member& member) {
    Json event{{"event", in_touch_ ? "term_started" : "held"}, {"lease", member.lease}, {"leader", member.identity}};
    auto sentence = shown(member.lease) + ": " + painted(Colour::green, shown(member.identity)) +
                    (in_touch_ ? " leads" : " holds it");
    if (const auto gap = ended_.extract(member.lease); gap && in_touch_) {
      const std::chrono::nanoseconds length = Time::now() - gap.mapped();
      event["gap_ns"] = length.count();
      sentence += ", after a gap of " + rounded(length);
    }
    // For a term whose start we did not see, the holder's own clock is all that there is.
    const auto age = member.since ? Clock::system()->wall() - *member.since : std::chrono::microseconds{-1};
    if (in_touch_ || (age.count() >= 0 && age < std::chrono::years{100})) {
      started_[member.lease] = Time::now() - (in_touch_ ? std::chrono::microseconds{0} : age);
    }
    events_.print(event, sentence);
  }

  void ended(const MemberChange& change, bool replaced) {
    const Member& member = change.member;
    const bool expired = change.kind == MemberChange::Kind::expired;
    const auto [start_time, ending, writer] = endings_.take_end(member);
    const bool tampered = ending == Ending::overwritten || ending == Ending::deleted;
    // The Lease may record a release that the watch has skipped.
    replaced = replaced && (ending == Ending::unknown || ending == Ending::expired);
    const std::string_view left = replaced ? "replaced" : "released";
    const std::string_view unless_expired = tampered ? to_string(ending) : left;
    const std::string reason{expired || (ending == Ending::expired && !replaced) ? "expired" : unless_expired};
    // A holder that did not let go was last known to work when it last renewed.
    const auto end = Time::now() - (expired || replaced ? change.silence : std::chrono::nanoseconds{0});
    Json event{{"event", "term_ended"}, {"lease", member.lease}, {"leader", member.identity}, {"reason", reason}};
    auto sentence = shown(member.lease) + ": " + shown(member.identity) +
                    ((replaced || tampered) && !expired ? " was " : " ") + painted(Colour::yellow, reason);
    if (ending == Ending::witness) {
      event["by"] = "witness";
      sentence += " by a witness, since its process had died";
    } else if (ending == Ending::overwritten && !writer.empty()) {
      event["by"] = writer;
      sentence += " by " + shown(writer);
    } else if (ending == Ending::step_down || ending == Ending::priority || ending == Ending::failed) {
      event["ending"] = to_string(ending);
      sentence += " (" + std::string{to_string(ending)} + ")";
    }
    if (const auto start = started_.extract(member.lease); start && in_touch_) {
      const std::chrono::nanoseconds length = std::max(end - start.mapped(), Time::duration{});
      event["term_ns"] = length.count();
      sentence += ", after a term of " + rounded(length);
    }
    if (ended_.size() == most_remembered) {
      ended_.clear();
    }
    if (in_touch_) {
      ended_[member.lease] = end;
    }
    events_.print(event, sentence);
  }

  EventPrinter& events_;
  EndingRecorder& endings_;
  std::map<std::string, Time::time_point> started_;
  std::map<std::string, Time::time_point> ended_;
  bool in_touch_ = false;
};

/// Whether `name` may be that of a group or a semaphore, whose other Leases only a watch of the namespace shows. If
/// that cannot be told in a moment, or is forbidden, the one Lease is watched.
bool may_have_several_leases(boost::asio::io_context& io, const Store& store, const std::string& name) {
  const core::Delivery delivery{.timeout = std::chrono::seconds{5}, .awaits_login = true};
  const auto list = [&](const std::unique_ptr<Directory>& leases) {
    return detail::await<core::Listing>(io, [&](const auto& handler) { return leases->list(delivery, handler); });
  };
  const auto listing = list(store.directory(name));
  const auto* found = std::get_if<0>(&listing);
  if (found == nullptr ||
      (!found->empty() && core::kind_of(*found->front().snapshot.record) != core::LeaseKind::table)) {
    return false;
  }
  return list(store.select("leasehold/shards=none")).index() == 0;
}

/// Whether a Lease is part of the recipe `name`. One that has gone may have been.
bool is_part_of(const std::string& name, const core::Sighting& lease) {
  const auto& record = lease.snapshot.record;
  return lease.name == name || (lease.name.starts_with(name + "-") &&
                                (!record || report_on({{lease.name, *record}}, {}).front().name == name));
}

}  // namespace

Exit execute(const CommonFlags& common, const WatchFlags& flags) {
  check_choice(common, flags.choice);
  Session session{common.output};
  const auto store = chosen_store(common).open({session.io().get_executor(), common.logger});
  const std::string& name = flags.choice.name;
  const bool is_wide = !name.empty() && may_have_several_leases(session.io(), *store, name);
  session.io().restart();
  TablePrinter tables{session.events()};
  const auto is_wanted = [&](const core::Sighting& lease) {
    if (is_wide && !is_part_of(name, lease)) {
      return false;
    }
    tables.see(lease.name, lease.snapshot.record);
    return true;
  };
  auto leases = std::make_unique<EndingRecorder>(chosen_leases(*store, is_wide ? Choice{} : flags.choice), is_wanted);
  TermPrinter printer{session.events(), *leases};
  Membership holders{
      std::move(leases), [&](const MembershipUpdate& news) { printer.tell(news); }, {.logger = common.logger}};
  session.start(holders);
  return session.run();
}

}  // namespace leasehold::cli
