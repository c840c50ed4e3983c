#include "witness/release.hpp"

#include <leasehold/core/detail/witness/witness_machine.hpp>

#include "support/async.hpp"
#include "support/entropy.hpp"

#include <map>
#include <utility>

namespace leasehold::detail {
namespace {

/// Carries out a WitnessMachine's actions. An elector runs these beside its own machine, so it is no Driver.
class Release {
 public:
  Release(const Instance& dead, Lock& lease, ReleaseHandlers handlers)
      : lease_{lease},
        handlers_{std::move(handlers)},
        machine_{{.identity = dead.identity, .timings = dead.timings, .seed = random_seed()}, dead.id} {}

  void start() { carry_out(machine_.tick(lease_.clock()->now())); }

 private:
  void carry_out(const core::Actions& actions) {
    for (const auto& action : actions) {
      if (const auto* read = std::get_if<core::Read>(&action)) {
        requests_[read->id] = lease_.read(read->delivery, reply_handler(read->id));
      } else if (const auto* write = std::get_if<core::Write>(&action)) {
        requests_[write->id] = lease_.write(write->record, write->delivery, reply_handler(write->id));
      } else if (const auto* cancel = std::get_if<core::Cancel>(&action)) {
        requests_.erase(cancel->id);
      } else if (const auto* notice = std::get_if<core::Notice>(&action)) {
        handlers_.log(LogLevel::warning, notice->message);
      } else if (std::holds_alternative<core::EndTerm>(action)) {
        handlers_.on_released();
      } else if (std::holds_alternative<core::Finish>(action)) {
        requests_.clear();
        alarm_ = lease_.clock()->alarm(lease_.get_executor(), core::long_ago, handlers_.on_done);
        return;
      }
    }
    alarm_ = lease_.clock()->alarm(lease_.get_executor(), machine_.wake_at(), [this] { start(); });
  }

  Lock::Handler reply_handler(core::RequestId id) {
    return [this, id](core::Reply reply) {
      const auto answered = requests_.extract(id);
      carry_out(machine_.on_reply(lease_.clock()->now(), id, std::move(reply)));
      if (requests_.empty() && handlers_.on_attempted) {
        std::exchange(handlers_.on_attempted, nullptr)();
      }
    };
  }

  Lock& lease_;
  ReleaseHandlers handlers_;
  core::detail::WitnessMachine machine_;
  std::map<core::RequestId, Operation> requests_;
  Operation alarm_;
};

}  // namespace

Operation release_for(const Instance& dead, Lock& lease, ReleaseHandlers handlers) {
  return start_job<Release>(dead, lease, std::move(handlers));
}

}  // namespace leasehold::detail
