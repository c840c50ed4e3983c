#include <leasehold/core/detail/roster.hpp>
#include <leasehold/membership.hpp>

#include "runner.hpp"
#include "support/entropy.hpp"

#include <map>
#include <mutex>

namespace leasehold {
namespace detail {

/// Drives a Roster on a Directory.
class Census final : public Runner {
 public:
  Census(std::unique_ptr<Directory> group, Membership::Callback on_change, const MembershipOptions& options)
      : Runner{required(group).get_executor(), group->clock(), options.logger, {group->name()}},
        group_{std::move(group)},
        on_change_{std::move(on_change)},
        roster_{options.timings, options.collect_after, random_seed()},
        unknown_after_{options.timings.renew_deadline} {}

  /// A Directory must outlive its operations.
  ~Census() override { requests().clear(); }

  [[nodiscard]] std::optional<std::vector<Member>> members() const {
    if (inherited()) {
      return std::nullopt;
    }
    const std::scoped_lock lock{mutex_};
    // By the clock too, so that it is right after a pause.
    if (!known_ || clock()->elapsed() >= last_turn_ + unknown_after_) {
      return std::nullopt;
    }
    std::vector<Member> members;
    members.reserve(members_.size());
    for (const auto& [name, member] : members_) {
      members.push_back(member);
    }
    return members;
  }

 private:
  using Roster = core::detail::Roster;

  void begin() override {
    readiness_ = group_->keep_ready();
    wake();
  }

  void tick() override { carry_out(roster_.tick(now())); }
  [[nodiscard]] core::Instant wake_at() const override { return roster_.wake_at(); }

  bool follow_up() override {
    if (take_stop()) {
      finish();
    }
    return false;
  }

  void on_finished() override {
    readiness_ = {};
    const std::scoped_lock lock{mutex_};
    known_ = false;
  }

  void carry_out(const Roster::Deeds& deeds) {
    {
      const std::scoped_lock lock{mutex_};
      last_turn_ = clock()->elapsed();
    }
    for (const auto& deed : deeds) {
      if (running() && !has_failed()) {
        std::visit([this](const auto& each) { perform(each); }, deed);
      }
    }
  }

  Lock::Handler reply_handler(core::RequestId id) {
    return [this, id](const core::Reply& reply) {
      requests().erase(id);
      turn([&] { carry_out(roster_.on_reply(now(), id, reply)); });
    };
  }

  void perform(const Roster::WatchAll& watch) {
    requests()[watch.id] = group_->watch(watch.delivery, [this, id = watch.id](const core::DirectoryEvent& event) {
      if (std::holds_alternative<core::Failure>(event)) {
        requests().erase(id);
      }
      turn([&] { carry_out(roster_.on_event(now(), id, event)); });
    });
  }

  void perform(const Roster::Check& check) {
    requests()[check.id] = group_->read(check.name, check.delivery, reply_handler(check.id));
  }

  void perform(const Roster::Collect& collect) {
    log(LogLevel::info, "deleting the long-expired Lease " + quote(collect.name));
    requests()[collect.id] = group_->erase(collect.name, collect.record, collect.delivery, reply_handler(collect.id));
  }

  void perform(const core::Cancel& cancel) { requests().erase(cancel.id); }
  void perform(const core::Notice& notice) { log(notice); }

  void perform(const MembershipUpdate& news) {
    {
      const std::scoped_lock lock{mutex_};
      known_ = news.known;
      for (const auto& [kind, member, silence] : news.changes) {
        if (kind == MemberChange::Kind::joined) {
          members_[member.lease] = member;
        } else {
          members_.erase(member.lease);
        }
      }
    }
    if (on_change_) {
      call([&] { on_change_(news); });
    }
  }

  std::unique_ptr<Directory> group_;
  const Membership::Callback on_change_;
  Roster roster_;
  const core::Duration unknown_after_;
  Operation readiness_;

  mutable std::mutex mutex_;
  std::map<std::string, Member> members_;
  core::Instant last_turn_ = core::long_ago;
  bool known_ = false;
};

}  // namespace detail

Membership::Membership(std::unique_ptr<Directory> group, Callback on_change, const MembershipOptions& options) {
  core::validate(options.timings);
  constexpr std::chrono::years longest{1};
  if (options.collect_after && (options.collect_after->count() <= 0 || *options.collect_after > longest)) {
    throw Error{Errc::invalid_options, "collect_after (" + format_duration(*options.collect_after) +
                                           ") must be above zero and at most a year. Try 1h."};
  }
  if (options.collect_after && detail::required(group).is_whole_namespace()) {
    throw Error{Errc::invalid_options,
                "collect_after would delete other programs' Leases too. Select the group by a label."};
  }
  census_ = std::make_shared<detail::Census>(std::move(group), std::move(on_change), options);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
Membership::~Membership() { census_->abandon(); }

void Membership::stop() { census_->stop(); }

std::optional<std::vector<Member>> Membership::members() const { return census_->members(); }

std::string Membership::diagnostic() const { return census_->diagnostic(); }

std::shared_ptr<detail::Runner> Membership::runner() const { return census_; }

}  // namespace leasehold
