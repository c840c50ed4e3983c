#pragma once

#include <leasehold/clock.hpp>
#include <leasehold/core/actions.hpp>
#include <leasehold/core/record.hpp>
#include <leasehold/core/term_end.hpp>
#include <leasehold/detail/asio.hpp>
#include <leasehold/detail/export.hpp>
#include <leasehold/lock_source.hpp>
#include <leasehold/log.hpp>
#include <leasehold/operation.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace leasehold {

/// What a LockSource makes its Lock with, and a StoreSource its Store.
struct LockContext {
  boost::asio::any_io_executor executor;  ///< What is made must run on this, or on a strand of it.
  Logger logger{};                        ///< For the store's own messages.
};

/// One replica's LeaseCandidate, with the contract of Lock. It must outlive its operations.
///
/// While the server holds no coordinated elections, every operation fails with Errc::coordination_unavailable.
class LEASEHOLD_API CandidateStore {
 public:
  /// Takes an answer, or each event of a watch.
  using Handler = std::function<void(core::CandidateReply)>;

  CandidateStore() = default;
  CandidateStore(const CandidateStore&) = delete;
  CandidateStore& operator=(const CandidateStore&) = delete;
  virtual ~CandidateStore() = default;

  /// As Lock::read().
  virtual Operation read(const core::Delivery& delivery, Handler handler) = 0;
  /// As Lock::write().
  virtual Operation write(const core::CandidateRecord& record, const core::Delivery& delivery, Handler handler) = 0;
  /// As Lock::watch().
  virtual Operation watch(const core::Delivery& delivery, Handler handler) = 0;
  /// Answers that the candidate is missing, also if it was before.
  virtual Operation erase(const core::Delivery& delivery, Handler handler) = 0;

  /// What the log advises when the server leaves a Lease free and holds no election.
  [[nodiscard]] virtual std::string advice_when_idle() const { return {}; }
};

/// One Lease in some store: all that an elector needs of it.
///
/// Call the operations on get_executor(). Their handlers run there too, and never inline. A store holds no opinion
/// on who leads, and leaves it to the elector to try again after a failure. One that is crowded may fail a read or a
/// write that a later one has overtaken.
class LEASEHOLD_API Lock {
 public:
  /// Takes an answer, or each event of a watch.
  using Handler = std::function<void(core::Reply)>;

  virtual ~Lock() = default;

  /// A strand. Safe from any thread.
  [[nodiscard]] virtual boost::asio::any_io_executor get_executor() const = 0;

  /// What logs call this Lease. Safe from any thread.
  [[nodiscard]] virtual std::string name() const = 0;

  /// Safe from any thread.
  [[nodiscard]] virtual std::shared_ptr<Clock> clock() const { return Clock::system(); }

  /// Answers once, with a state that is no older than this call.
  virtual Operation read(const core::Delivery& delivery, Handler handler) = 0;

  /// Stores `record` if its uid and version are the current ones, or if it has none and the Lease is missing.
  /// Answers once, with what was stored, or Errc::conflict. A cancelled write may still take effect.
  virtual Operation write(const core::Record& record, const core::Delivery& delivery, Handler handler) = 0;

  /// Answers as read() does, then with later states in order, and last with a Failure: Errc::watch_ended if it is
  /// only time to watch again. It may skip states, and then does not call the next one consecutive.
  virtual Operation watch(const core::Delivery& delivery, Handler handler) = 0;

  /// Deletes the Lease if it still has the uid and the version of `record`. Answers once: that it is missing, or with
  /// Errc::conflict. A Lock that does not override this answers Errc::rejected.
  virtual Operation erase(const core::Record& record, const core::Delivery& delivery, Handler handler);

  /// Lets the store keep a connection and credentials ready for as long as the result lives. Otherwise an idle
  /// store leaves no work on its executor.
  virtual Operation keep_ready() { return {}; }

  /// This machine's IP address on the way to the store, once a request has been answered. Empty if there is none.
  [[nodiscard]] virtual std::string local_address() const { return {}; }

  /// See core::Settings::spreads_load. Safe from any thread.
  [[nodiscard]] virtual bool spreads_load() const { return false; }

  /// A term of `identity` has started, on the Lease as last seen. A store may record that for people to read, if it
  /// delays no other operation.
  virtual void note_term_start(const std::string& /*identity*/, const std::optional<core::Record>& /*lease*/) {}

  /// The same, for the end of a term.
  virtual void note_term_end(const std::string& /*identity*/, const TermEnd& /*end*/,
                             const std::optional<core::Record>& /*lease*/) {}

  /// Null unless the store is to choose the leader among candidates. Sends nothing, and is safe from any thread.
  /// Throws Error if `identity` cannot stand.
  [[nodiscard]] virtual std::unique_ptr<CandidateStore> make_candidate_store(const std::string& /*identity*/) const {
    return nullptr;
  }

 protected:
  Lock() = default;
  Lock(Lock&&) = default;
  Lock& operator=(Lock&&) = default;
};

}  // namespace leasehold
