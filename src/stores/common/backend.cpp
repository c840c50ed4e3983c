#include <leasehold/backend.hpp>

#include "stores/common/names.hpp"
#include "support/answers.hpp"

namespace leasehold {
namespace detail {
namespace {

/// With no version there would be no fencing token, and with no notes no recipe but the election.
core::Reply checked_write(core::Reply reply, std::size_t notes) {
  const auto* stored = std::get_if<core::Snapshot>(&reply);
  if (stored != nullptr && (!stored->record || stored->record->version == 0 || stored->record->notes.size() < notes)) {
    return core::Failure{Errc::bad_reply,
                         "the store answered a write with no record, no version, or fewer notes. Backend::write() must "
                         "keep every field, give the record a new version above 0, and answer with it."};
  }
  return reply;
}

class PlainLock final : public Lock {
 public:
  PlainLock(std::shared_ptr<Backend> leases, std::string name) : leases_{std::move(leases)}, name_{std::move(name)} {}

  [[nodiscard]] Executor get_executor() const override { return leases_->executor(); }
  [[nodiscard]] std::string name() const override { return leases_->name_prefix() + name_; }
  [[nodiscard]] std::shared_ptr<Clock> clock() const override { return leases_->clock(); }

  Operation read(const core::Delivery& delivery, Handler handler) override {
    return leases_->read(name_, delivery, std::move(handler));
  }

  Operation write(const core::Record& record, const core::Delivery& delivery, Handler handler) override {
    return leases_->write(name_, record, delivery,
                          [notes = record.notes.size(), handler = std::move(handler)](core::Reply reply) {
                            handler(checked_write(std::move(reply), notes));
                          });
  }

  Operation erase(const core::Record& record, const core::Delivery& delivery, Handler handler) override {
    return leases_->erase(name_, record, delivery, std::move(handler));
  }

  Operation watch(const core::Delivery& delivery, Handler handler) override {
    return leases_->watch(name_, delivery, [handler = std::move(handler)](core::DirectoryEvent event) {
      if (auto* sighting = std::get_if<core::Sighting>(&event)) {
        handler(std::move(sighting->snapshot));
      } else if (auto* failure = std::get_if<core::Failure>(&event)) {
        handler(std::move(*failure));
      }
    });
  }

 private:
  std::shared_ptr<Backend> leases_;
  std::string name_;
};

/// A Directory's watch. Where the backend cannot watch it still lists, so that whoever watches again is polling.
class GroupWatch : public std::enable_shared_from_this<GroupWatch> {
 public:
  GroupWatch(Directory& group, Directory::Handler handler) : group_{group}, handler_{std::move(handler)} {}

  void see(const core::Delivery& delivery, core::DirectoryEvent event) {
    const auto* failure = std::get_if<core::Failure>(&event);
    if (failure != nullptr && failure->code == Errc::watch_unavailable && !listed_) {
      list_ = group_.list(delivery, std::bind_front(&GroupWatch::deliver, this, *failure));
      return;
    }
    listed_ = listed_ || std::holds_alternative<core::Listed>(event);
    Directory::Handler{handler_}(std::move(event));
  }

  Operation watch;

 private:
  void deliver(const core::Failure& refusal, core::Listing listing) {
    std::vector<core::DirectoryEvent> events;
    if (auto* found = std::get_if<0>(&listing)) {
      events.assign(found->begin(), found->end());
      events.insert(events.end(), {core::Listed{}, refusal});
    } else {
      events.emplace_back(std::get<core::Failure>(listing));
    }
    const auto alive = weak_from_this();
    const auto handler = handler_;
    for (auto event = events.begin(); event != events.end() && !alive.expired(); ++event) {
      handler(std::move(*event));
    }
  }

  Directory& group_;
  Directory::Handler handler_;
  Operation list_;
  bool listed_ = false;
};

class PlainDirectory final : public Directory {
 public:
  PlainDirectory(std::shared_ptr<Backend> leases, std::string name)
      : leases_{std::move(leases)}, name_{std::move(name)} {}

  [[nodiscard]] Executor get_executor() const override { return leases_->executor(); }
  [[nodiscard]] std::string name() const override { return leases_->name_prefix() + (name_.empty() ? "*" : name_); }
  [[nodiscard]] std::shared_ptr<Clock> clock() const override { return leases_->clock(); }
  [[nodiscard]] bool is_whole_namespace() const override { return name_.empty(); }

  Operation watch(const core::Delivery& delivery, Handler handler) override {
    const auto job = std::make_shared<GroupWatch>(*this, std::move(handler));
    job->watch = leases_->watch(name_, delivery, std::bind_front(&GroupWatch::see, job.get(), delivery));
    return Operation{[job] {}};
  }

  Operation list(const core::Delivery& delivery, ListHandler handler) override {
    if (name_.empty()) {
      return leases_->list(delivery, std::move(handler));
    }
    return leases_->read(name_, delivery, [name = name_, handler = std::move(handler)](core::Reply reply) {
      if (auto* snapshot = std::get_if<core::Snapshot>(&reply)) {
        handler(std::vector<core::Sighting>(snapshot->record ? 1 : 0, {name, *snapshot}));
      } else {
        handler(std::get<core::Failure>(reply));
      }
    });
  }

  Operation read(const std::string& lease, const core::Delivery& delivery, Lock::Handler handler) override {
    return holds(lease) ? leases_->read(lease, delivery, std::move(handler))
                        : answer_soon(get_executor(), std::move(handler), core::Snapshot{});
  }

  Operation erase(const std::string& lease, const core::Record& record, const core::Delivery& delivery,
                  Lock::Handler handler) override {
    return holds(lease) ? leases_->erase(lease, record, delivery, std::move(handler))
                        : answer_soon(get_executor(), std::move(handler), core::Snapshot{});
  }

 private:
  [[nodiscard]] bool holds(const std::string& lease) const {
    return is_dns_name(lease) && (name_.empty() || lease == name_);
  }

  std::shared_ptr<Backend> leases_;
  std::string name_;
};

class PlainStore final : public Store {
 public:
  explicit PlainStore(std::shared_ptr<Backend> leases) : leases_{std::move(leases)} {}

  [[nodiscard]] boost::asio::any_io_executor get_executor() const override { return leases_->executor(); }

  [[nodiscard]] std::unique_ptr<Lock> lock(const std::string& name) const override {
    check_lease_name(name);
    return std::make_unique<PlainLock>(leases_, name);
  }

  [[nodiscard]] std::unique_ptr<Directory> directory(const std::string& name) const override {
    if (!name.empty()) {
      check_lease_name(name);
    }
    return std::make_unique<PlainDirectory>(leases_, name);
  }

  [[nodiscard]] std::size_t note_bytes() const override { return leases_->note_bytes(); }

 private:
  std::shared_ptr<Backend> leases_;
};

}  // namespace
}  // namespace detail

Operation Backend::watch(const std::string& /*name*/, const core::Delivery& /*delivery*/, Directory::Handler handler) {
  return detail::after(executor_, {}, [handler = std::move(handler)] {
    handler(core::Failure{Errc::watch_unavailable, "this store cannot watch."});
  });
}

std::shared_ptr<Store> make_store(std::shared_ptr<Backend> backend) {
  if (!backend) {
    throw Error{Errc::invalid_options, "a null pointer was given to make_store(). Pass your Backend."};
  }
  return std::make_shared<detail::PlainStore>(std::move(backend));
}

}  // namespace leasehold
