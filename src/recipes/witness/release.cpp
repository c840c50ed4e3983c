#include "recipes/witness/release.hpp"

#include "recipes/witness/witness_machine.hpp"
#include "runtime/lease_port.hpp"
#include "support/async.hpp"
#include "support/entropy.hpp"

#include <utility>

namespace leasehold::detail {
namespace {

/// Carries out a WitnessMachine's actions. An elector runs these beside its own machine, so it is no Driver.
class Release {
 public:
  Release(const Instance& dead, Lock& lease, ReleaseHandlers handlers)
      : lease_{lease},
        handlers_{std::move(handlers)},
        machine_{
            {.identity = dead.identity, .timings = dead.timings, .seed = random_seed()}, dead.id, dead.long_duration} {}

  void start() { carry_out(machine_.tick(lease_.clock()->now())); }

 private:
  void carry_out(const core::Actions& actions) {
    for (const auto& action : actions) {
      port_.perform(lease_, action, std::bind_front(&Release::receive, this));
      if (const auto* notice = std::get_if<core::Notice>(&action)) {
        handlers_.log(LogLevel::warning, notice->message);
      } else if (std::holds_alternative<core::EndTerm>(action)) {
        handlers_.on_released();
      } else if (std::holds_alternative<core::Finish>(action)) {
        port_.clear();
        alarm_ = lease_.clock()->alarm(lease_.get_executor(), core::long_ago, handlers_.on_done);
        return;
      }
    }
    alarm_ = lease_.clock()->alarm(lease_.get_executor(), machine_.wake_at(), [this] { start(); });
  }

  void receive(core::RequestId id, core::Reply reply) {
    carry_out(machine_.on_reply(lease_.clock()->now(), id, std::move(reply)));
    if (port_.is_idle() && handlers_.on_attempted) {
      std::exchange(handlers_.on_attempted, nullptr)();
    }
  }

  Lock& lease_;
  ReleaseHandlers handlers_;
  core::detail::WitnessMachine machine_;
  LeasePort port_;
  Operation alarm_;
};

}  // namespace

Operation release_for(const Instance& dead, Lock& lease, ReleaseHandlers handlers) {
  return start_job<Release>(dead, lease, std::move(handlers));
}

}  // namespace leasehold::detail
