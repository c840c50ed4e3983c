#include <leasehold/core/detail/membership/membership_machine.hpp>
#include <leasehold/membership.hpp>

#include "drivers/driver.hpp"
#include "support/entropy.hpp"

#include <map>
#include <mutex>

namespace leasehold {
namespace detail {

/// Drives a MembershipMachine on a Directory.
class MembershipDriver final : public Driver {
 public:
  MembershipDriver(std::unique_ptr<Directory> group, Membership::Callback on_change, const MembershipOptions& options)
      : Driver{required(group).get_executor(), group->clock(), options.logger, {group->name()}},
        group_{std::move(group)},
        on_change_{std::move(on_change)},
        machine_{options.timings, options.collect_after, random_seed()},
        unknown_after_{options.timings.renew_deadline} {}

  /// A Directory must outlive its operations.
  ~MembershipDriver() override { requests().clear(); }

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
  using Machine = core::detail::MembershipMachine;

  void begin() override {
    readiness_ = group_->keep_ready();
    wake();
  }

  void tick() override { carry_out(machine_.tick(now())); }
  [[nodiscard]] core::Instant wake_at() const override { return machine_.wake_at(); }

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

  void carry_out(const Machine::Outputs& outputs) {
    {
      const std::scoped_lock lock{mutex_};
      last_turn_ = clock()->elapsed();
    }
    for (const auto& output : outputs) {
      if (running() && !has_failed()) {
        std::visit([this](const auto& each) { perform(each); }, output);
      }
    }
  }

  Lock::Handler reply_handler(core::RequestId id) {
    return [this, id](const core::Reply& reply) {
      requests().erase(id);
      turn([&] { carry_out(machine_.on_reply(now(), id, reply)); });
    };
  }

  void perform(const Machine::WatchAll& watch) {
    requests()[watch.id] = group_->watch(watch.delivery, [this, id = watch.id](const core::DirectoryEvent& event) {
      if (std::holds_alternative<core::Failure>(event)) {
        requests().erase(id);
      }
      turn([&] { carry_out(machine_.on_event(now(), id, event)); });
    });
  }

  void perform(const Machine::Check& check) {
    requests()[check.id] = group_->read(check.name, check.delivery, reply_handler(check.id));
  }

  void perform(const Machine::Collect& collect) {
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
  Machine machine_;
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
                "collect_after would delete other programs' heartbeats too. Select the group by a label."};
  }
  driver_ = std::make_shared<detail::MembershipDriver>(std::move(group), std::move(on_change), options);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
Membership::~Membership() { driver_->abandon(); }

void Membership::stop() { driver_->stop(); }

std::optional<std::vector<Member>> Membership::members() const { return driver_->members(); }

std::string Membership::diagnostic() const { return driver_->diagnostic(); }

std::shared_ptr<detail::Driver> Membership::driver() const { return driver_; }

}  // namespace leasehold
