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

  bool examine(const std::filesystem::path& directory) {
    const auto open = [&](const Logger& logger) {
      lock_ = file_store(directory)
                  .open({io_.get_executor(), logger})
                  ->lock("leasehold-doctor-" + detail::to_hex(detail::random_seed()));
      return quote(directory.string()) + ", on a local file system";
    };
    return note_configuration(open) &&
           check("write", Verdict::failed, [&](auto handler) { return lock_->write({}, delivery, handler); }) &&
           check("watch", Verdict::warning, [&](auto handler) { return lock_->watch(delivery, handler); }) &&
           check("replace", Verdict::failed, [&](auto handler) { return lock_->write(lease_, delivery, handler); }) &&
           check("delete", Verdict::failed, [&](auto handler) { return lock_->erase(lease_, delivery, handler); });
  }

 private:
  static constexpr core::Delivery delivery{std::chrono::seconds{10}};

  bool check(const std::string& verb, Verdict if_not, const std::function<Operation(Lock::Handler)>& start) {
    const auto reply = detail::await<core::Reply>(io_, start);
    if (const auto* failure = std::get_if<core::Failure>(&reply)) {
      return note(if_not, "permission", "cannot " + verb + " a Lease: " + failure->diagnostic);
    }
    lease_ = std::get<core::Snapshot>(reply).record.value_or(core::Record{});
    return note(Verdict::ok, "permission", "may " + verb + " a Lease");
  }

  boost::asio::io_context io_{1};
  std::unique_ptr<Lock> lock_;
  core::Record lease_;
};

}  // namespace

Diagnosis diagnose(const std::filesystem::path& directory, const std::function<void(const Finding&)>& report) {
  return {FileDoctor{report}.examine(directory)};
}

}  // namespace leasehold::file
