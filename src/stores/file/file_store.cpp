#include <leasehold/backend.hpp>
#include <leasehold/core/text.hpp>
#include <leasehold/file/store.hpp>

#include "stores/file/file_watches.hpp"
#include "stores/file/lease_files.hpp"
#include "support/async.hpp"
#include "support/job_thread.hpp"

#include <boost/asio/strand.hpp>

namespace leasehold {
namespace detail {
namespace {

/// Does all that touches the disk on a thread of its own, and gives up waiting for that at the time-out.
class FileBackend final : public Backend {
 public:
  FileBackend(const LockContext& context, const std::filesystem::path& directory)
      : Backend{boost::asio::make_strand(context.executor), (directory / "").string()},
        files_{std::make_shared<LeaseFiles>(directory)},
        watches_{executor(), thread_, files_, context.logger} {}

  Operation read(const std::string& name, const core::Delivery& delivery, Lock::Handler handler) override {
    return request(delivery, handler, [files = files_, name] { return files->read(name); });
  }

  Operation write(const std::string& name, const core::Record& record, const core::Delivery& delivery,
                  Lock::Handler handler) override {
    return request(delivery, handler, [files = files_, name, record] { return files->write(name, record); });
  }

  Operation erase(const std::string& name, const core::Record& record, const core::Delivery& delivery,
                  Lock::Handler handler) override {
    return request(delivery, handler, [files = files_, name, record] { return files->erase(name, record); });
  }

  Operation list(const core::Delivery& delivery, Directory::ListHandler handler) override {
    const auto call = timed(delivery, handler);
    call->work = watches_.list([&timeout = call->timeout, handler](core::Listing listing) {
      timeout = {};
      handler(std::move(listing));
    });
    return Operation{[call] {}};
  }

  Operation watch(const std::string& name, const core::Delivery& delivery, Directory::Handler handler) override {
    const auto call = timed(delivery, handler);
    call->work = watches_.watch(name, [&timeout = call->timeout, handler](core::DirectoryEvent event) {
      timeout = {};
      handler(std::move(event));
    });
    return Operation{[call] {}};
  }

 private:
  struct Call {
    Operation work;
    Operation timeout;
  };

  std::shared_ptr<Call> timed(const core::Delivery& delivery, std::function<void(core::Failure)> fail) {
    auto call = std::make_shared<Call>();
    call->timeout = after(executor(), delivery.timeout, [this, &work = call->work, delivery, fail = std::move(fail)] {
      work = {};
      fail({Errc::timed_out, "the file system of " + quote(name_prefix()) + " has not answered in " +
                                 format_duration(delivery.timeout) + ". Check its disk, and what else is using that."});
    });
    return call;
  }

  Operation request(const core::Delivery& delivery, const Lock::Handler& handler, std::function<core::Reply()> work) {
    const auto call = timed(delivery, handler);
    const auto reply = std::make_shared<core::Reply>();
    call->work = in_background(
        executor(), thread_, [reply, work = std::move(work)] { *reply = work(); },
        [&timeout = call->timeout, reply, handler] {
          timeout = {};
          handler(std::move(*reply));
        });
    return Operation{[call] {}};
  }

  std::shared_ptr<JobThread> thread_ = std::make_shared<JobThread>();
  std::shared_ptr<LeaseFiles> files_;
  FileWatches watches_;
};

}  // namespace
}  // namespace detail

StoreSource file_store(const std::filesystem::path& directory) {
  if (directory.empty()) {
    throw Error{Errc::invalid_options, "the file store's directory is empty. Name one, such as /run/leasehold."};
  }
  return StoreSource{[path = std::filesystem::absolute(directory)](const LockContext& context) {
    detail::Folder::require_local(path, "the directory");
    return make_store(std::make_shared<detail::FileBackend>(context, path));
  }};
}

}  // namespace leasehold
