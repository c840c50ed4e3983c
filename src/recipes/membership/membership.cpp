#include <leasehold/membership.hpp>

#include "recipes/membership/membership_machine.hpp"
#include "runtime/driver.hpp"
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
  ~MembershipDriver() override { port().clear(); }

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
    return port().answering(id, [this](core::RequestId answered, const core::Reply& reply) {
      turn([&] { carry_out(machine_.on_reply(now(), answered, reply)); });
    });
  }

  void perform(const Machine::WatchAll& watch) {
    const auto on_event = [this](core::RequestId id, const core::DirectoryEvent& event) {
      turn([&] { carry_out(machine_.on_event(now(), id, event)); });
    };
    port().keep(watch.id, group_->watch(watch.delivery, port().following(watch.id, on_event)));
  }

  void perform(const Machine::Check& check) {
    port().keep(check.id, group_->read(check.name, check.delivery, reply_handler(check.id)));
  }

  void perform(const Machine::Collect& collect) {
    log(LogLevel::info, "deleting the long-expired Lease " + quote(collect.name));
    port().keep(collect.id, group_->erase(collect.name, collect.record, collect.delivery, reply_handler(collect.id)));
  }

  void perform(const core::Cancel& cancel) { port().cancel(cancel.id); }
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

namespace {

std::shared_ptr<Driver> make_membership(std::unique_ptr<Directory> group, Membership::Callback on_change,
                                        const MembershipOptions& options) {
  core::validate(options.timings);
  constexpr std::chrono::years longest{1};
  if (options.collect_after && (options.collect_after->count() <= 0 || *options.collect_after > longest)) {
    throw Error{Errc::invalid_options, "collect_after (" + format_duration(*options.collect_after) +
                                           ") must be above zero and at most a year. Try 1h."};
  }
  if (options.collect_after && required(group).is_whole_namespace()) {
    throw Error{Errc::invalid_options,
                "collect_after would delete other programs' heartbeats too. Select the group by a label."};
  }
  return std::make_shared<MembershipDriver>(std::move(group), std::move(on_change), options);
}

}  // namespace
}  // namespace detail

Membership::Membership(std::unique_ptr<Directory> group, Callback on_change, const MembershipOptions& options)
    : Runnable{detail::make_membership(std::move(group), std::move(on_change), options)} {}

std::optional<std::vector<Member>> Membership::members() const {
  return driver_as<detail::MembershipDriver>().members();
}

}  // namespace leasehold
