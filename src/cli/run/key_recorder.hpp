#pragma once

#include <leasehold/core/detail/once/key_writer.hpp>
#include <leasehold/lock.hpp>

#include <map>
#include <memory>
#include <string>

namespace leasehold::cli {

/// Runs a KeyWriter on a Lock. The executor has work until the key is recorded, or the time for that is up.
class KeyRecorder {
 public:
  using KeyWriter = core::detail::KeyWriter;

  /// `lock` must show each record to `once` before it answers.
  KeyRecorder(std::unique_ptr<Lock> lock, const core::detail::OnceMachine& once, const Timings& timings,
              KeyWriter::Release release);

  /// Call when `once` may have seen the key by way of another Lock.
  void wake();

  [[nodiscard]] const std::string& trouble() const { return writer_.trouble(); }

 private:
  void turn(core::detail::Step& step);
  void wake_at(core::Instant moment);
  Lock::Handler answering(core::RequestId id);

  std::unique_ptr<Lock> lock_;
  KeyWriter writer_;
  std::map<core::RequestId, Operation> requests_;
  Operation alarm_;
  bool finished_ = false;
};

}  // namespace leasehold::cli
