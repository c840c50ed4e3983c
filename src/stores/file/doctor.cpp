#include <leasehold/file/doctor.hpp>
#include <leasehold/file/store.hpp>
#include <leasehold/store.hpp>

#include "stores/common/examination.hpp"
#include "support/await.hpp"
#include "support/entropy.hpp"
#include "support/strings.hpp"

namespace leasehold::file {
namespace {

class FileDoctor : detail::Examination {
 public:
  using Examination::Examination;

  bool examine(const std::filesystem::path& directory, const DiagnosisOptions& options) {
    const core::Delivery delivery{options.timeout};
    const auto open = [&](const Logger& logger) {
      lock_ = file_store(directory)
                  .open({io_.get_executor(), logger})
                  ->lock("leasehold-doctor-" + detail::to_hex(detail::random_seed()));
      return quote(directory.string()) + ", on a local file system";
    };
    const auto write = [&](const auto& handler) { return lock_->write(lease_, delivery, handler); };
    if (!note_configuration(open) || !check("write", Verdict::failed, write)) {
      return false;
    }
    const bool works =
        check("watch", Verdict::warning, [&](const auto& handler) { return lock_->watch(delivery, handler); }) &&
        check("replace", Verdict::failed, write) && note_round_trips(options.timings, [&] { return !attempt(write); });
    return check("delete", Verdict::failed,
                 [&](const auto& handler) { return lock_->erase(lease_, delivery, handler); }) &&
           works;
  }

 private:
  using Start = std::function<Operation(Lock::Handler)>;

  std::optional<core::Failure> attempt(const Start& start) {
    const auto reply = detail::await<core::Reply>(io_, start);
    if (const auto* failure = std::get_if<core::Failure>(&reply)) {
      return *failure;
    }
    lease_ = std::get<core::Snapshot>(reply).record.value_or(core::Record{});
    return std::nullopt;
  }

  bool check(const std::string& verb, Verdict if_not, const Start& start) {
    const auto failure = attempt(start);
    return failure ? note(if_not, "permission", "cannot " + verb + " a Lease: " + failure->diagnostic)
                   : note(Verdict::ok, "permission", "may " + verb + " a Lease");
  }

  boost::asio::io_context io_{1};
  std::unique_ptr<Lock> lock_;
  core::Record lease_;
};

}  // namespace

Diagnosis diagnose(const std::filesystem::path& directory, const DiagnosisOptions& options,
                   const std::function<void(const Finding&)>& report) {
  return {FileDoctor{report}.examine(directory, options)};
}

}  // namespace leasehold::file
