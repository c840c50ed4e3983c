#include "cli/run/key_recorder.hpp"

#include <unistd.h>

#include <utility>
#include <variant>

namespace leasehold::cli {

KeyRecorder::KeyRecorder(std::unique_ptr<Lock> lock, const core::detail::OnceMachine& once, const Timings& timings,
                         KeyWriter::Release release)
    : lock_{std::move(lock)},
      writer_{once, timings, release, lock_->clock()->elapsed(), static_cast<std::uint64_t>(::getpid())} {
  wake();
}

void KeyRecorder::wake() {
  if (!finished_) {
    wake_at(lock_->clock()->elapsed());
  }
}

void KeyRecorder::wake_at(core::Instant moment) {
  alarm_ = lock_->clock()->alarm(lock_->get_executor(), moment, [this] {
    core::detail::Step step{lock_->clock()->now()};
    turn(step);
  });
}

Lock::Handler KeyRecorder::answering(core::RequestId id) {
  return [this, id](const core::Reply& reply) {
    const auto answered = requests_.extract(id);
    core::detail::Step step{lock_->clock()->now()};
    writer_.receive(step, id, reply);
    turn(step);
  };
}

void KeyRecorder::turn(core::detail::Step& step) {
  writer_.proceed(step);
  for (const auto& action : step.take_actions()) {
    if (const auto* read = std::get_if<core::Read>(&action)) {
      requests_[read->id] = lock_->read(read->delivery, answering(read->id));
    } else if (const auto* write = std::get_if<core::Write>(&action)) {
      requests_[write->id] = lock_->write(write->record, write->delivery, answering(write->id));
    } else if (const auto* cancel = std::get_if<core::Cancel>(&action)) {
      requests_.erase(cancel->id);
    } else if (std::holds_alternative<core::Finish>(action)) {
      finished_ = true;
      requests_.clear();
      alarm_ = {};
      return;
    }
  }
  wake_at(step.alarm());
}

}  // namespace leasehold::cli
