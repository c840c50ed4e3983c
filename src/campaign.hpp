#pragma once

#include <leasehold/core/election.hpp>
#include <leasehold/lock.hpp>
#include <leasehold/options.hpp>

#include "support/async.hpp"
#include "term_state.hpp"

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace leasehold::detail {

/// Drives a core::Election: carries its actions out on a Lock, a Clock and the callbacks, and decides nothing.
///
/// All members run on the executor, unless they say otherwise.
class Campaign : public std::enable_shared_from_this<Campaign> {
 public:
  enum class Stop : std::uint8_t { asked, cancelled };

  struct Outcome {
    std::optional<Error> error{};
    /// What a callback threw.
    std::exception_ptr exception{};
    bool aborted = false;
  };

  using Input = std::function<core::Actions(core::Election&, core::Now)>;

  Campaign(std::unique_ptr<Lock> lock, Callbacks callbacks, Options options);

  /// Calls `on_finish` once, perhaps inline.
  void run(std::function<void(const Outcome&)> on_finish);

  // Safe from any thread.
  [[nodiscard]] const Executor& executor() const { return executor_; }
  [[nodiscard]] const std::string& identity() const { return options_.identity; }
  [[nodiscard]] std::string diagnostic() const;
  void stop(Stop how);
  /// Gives the election an input, as soon as it runs.
  void tell(Input input);
  /// Ends the term and the run. No callback is running on another thread when it returns, and none starts.
  void abandon();

 private:
  /// The answer that the election is waiting for.
  enum class Owed : std::uint8_t { nothing, drained, closed };

  void feed(const std::function<core::Actions(core::Now)>& input);
  void carry_out(const core::Actions& actions);
  bool follow_up();
  void finish();
  void tick();

  void perform(const core::Read& read);
  void perform(const core::Write& write);
  void perform(const core::Watch& watch);
  void perform(const core::ReadCandidate& read);
  void perform(const core::WriteCandidate& write);
  void perform(const core::WatchCandidate& watch);
  void perform(const core::DeleteCandidate& erase);
  void perform(const core::Cancel& cancel);
  void perform(const core::StartTerm& start);
  void perform(const core::ExtendTerm& extend);
  void perform(const core::Drain& drain);
  void perform(const core::EndTerm& end);
  void perform(const core::NewLeader& leader);
  void perform(const core::Notice& notice);
  void perform(const core::Finish& finish);

  template <class Object>
  std::function<void(core::BasicReply<Object>)> reply_handler(core::RequestId id, bool streams);
  /// Runs the application's code. Returns false if that threw.
  bool call(const std::function<void()>& code);
  void log(LogLevel level, const std::string& message);

  std::unique_ptr<Lock> lock_;
  const Executor executor_;
  const std::shared_ptr<Clock> clock_;
  const std::string lease_name_;
  const Callbacks callbacks_;
  const Options options_;
  std::unique_ptr<CandidateStore> candidate_;
  core::Election election_;

  /// Held while the application's code may run, so that abandon() can wait for it, or be called from it.
  std::recursive_mutex gate_;
  bool abandoned_ = false;
  std::shared_ptr<TermState> term_;

  std::function<void(const Outcome&)> on_finish_;
  std::map<core::RequestId, Operation> requests_;
  Operation readiness_;
  Operation alarm_;
  core::Instant alarm_at_ = core::never;
  /// What tell() was given before the run.
  std::vector<Input> early_inputs_;
  Outcome outcome_;
  Owed owed_ = Owed::nothing;
  std::optional<StopReason> forfeit_;
  bool has_run_ = false;
  bool stop_due_ = false;
  bool told_started_ = false;

  mutable std::mutex diagnostic_mutex_;
  std::string diagnostic_;
};

}  // namespace leasehold::detail
