#include <leasehold/core/text.hpp>
#include <leasehold/testing/memory_store.hpp>

#include "stores/common/names.hpp"
#include "stores/memory/links.hpp"
#include "stores/memory/memory_leases.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>

#include <utility>

namespace leasehold::testing {
namespace {

/// One replica's way to one Lease.
struct Path {
  boost::asio::any_io_executor executor;
  std::shared_ptr<Clock> clock;
  std::shared_ptr<detail::MemoryLeases> leases;
  std::shared_ptr<detail::Links> links;
  std::string name;
  detail::Links::Id link;
};

/// One request or watch, which is cancelled by being destroyed.
class MemoryCall : public std::enable_shared_from_this<MemoryCall> {
 public:
  using Step = std::function<void(MemoryCall&)>;

  MemoryCall(Path path, Lock::Handler handler) : path_{std::move(path)}, handler_{std::move(handler)} {}

  /// `serve` runs when the request reaches the store.
  Operation send(const core::Delivery& delivery, Step serve) {
    if (path_.links->is_cut(path_.link)) {
      timeout_ = path_.clock->alarm(path_.executor, path_.clock->elapsed() + delivery.timeout, [this] {
        std::exchange(handler_, nullptr)(
            core::Failure{Errc::timed_out, "the store does not answer, since this replica is partitioned."});
      });
      crossing()(std::move(serve));
    } else {
      serve(*this);
    }
    return Operation{[self = shared_from_this()] {}};
  }

  void answer(core::Reply reply) { answering()(std::move(reply)); }

  void watch() {
    watch_ =
        Operation{[this, id = path_.leases->watch(path_.name, answering())] { path_.leases->unwatch(path_.name, id); }};
  }

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  /// Carries a step over the link, from any thread, and runs it on the executor if the call is still wanted.
  std::function<void(Step)> crossing() {
    return [weak = weak_from_this(), executor = path_.executor, links = path_.links, link = path_.link](Step step) {
      links->pass(link, [weak, executor, step = std::move(step)] {
        boost::asio::post(executor, [weak, step] {
          if (const auto call = weak.lock(); call && call->handler_) {
            call->timeout_ = {};
            step(*call);
          }
        });
      });
    };
  }

  std::function<void(core::Reply)> answering() {
    return [cross = crossing()](core::Reply reply) {
      cross([reply = std::move(reply)](MemoryCall& call) { call.handler_(reply); });
    };
  }

  Path path_;
  Lock::Handler handler_;
  Operation timeout_;
  Operation watch_;
};

class MemoryLock final : public Lock {
 public:
  explicit MemoryLock(Path path) : path_{std::move(path)} {}

  [[nodiscard]] boost::asio::any_io_executor get_executor() const override { return path_.executor; }
  [[nodiscard]] std::string name() const override { return path_.name; }
  [[nodiscard]] std::shared_ptr<Clock> clock() const override { return path_.clock; }

  Operation read(const core::Delivery& delivery, Handler handler) override {
    return call(std::move(handler))->send(delivery, [](MemoryCall& call) {
      call.answer(call.path().leases->read(call.path().name));
    });
  }

  Operation write(const core::Record& record, const core::Delivery& delivery, Handler handler) override {
    return call(std::move(handler))->send(delivery, [record](MemoryCall& call) {
      call.answer(call.path().leases->compare_and_swap(call.path().name, record, call.path().link));
    });
  }

  Operation watch(const core::Delivery& delivery, Handler handler) override {
    return call(std::move(handler))->send(delivery, &MemoryCall::watch);
  }

 private:
  [[nodiscard]] std::shared_ptr<MemoryCall> call(Handler handler) const {
    return std::make_shared<MemoryCall>(path_, std::move(handler));
  }

  Path path_;
};

}  // namespace

MemoryStore::MemoryStore(std::shared_ptr<Clock> clock)
    : clock_{std::move(clock)},
      leases_{std::make_shared<detail::MemoryLeases>()},
      links_{std::make_shared<detail::Links>()} {}

std::unique_ptr<Lock> MemoryStore::lock(const boost::asio::any_io_executor& executor, std::string name,
                                        std::string replica) const {
  leasehold::detail::check_lease_name(name);
  return std::make_unique<MemoryLock>(Path{boost::asio::make_strand(executor), clock_, leases_, links_, std::move(name),
                                           links_->add(std::move(replica))});
}

Operation MemoryStore::partition(const std::string& replica) {
  const auto links = links_->of(replica);
  if (links.empty()) {
    throw Error{Errc::invalid_name,
                "no Lock belongs to the replica " + quote(replica) +
                    ". That is the name given after the Lease's own, and not the elector's identity."};
  }
  return links_->cut(links);
}

Operation MemoryStore::partition_holder(const std::string& name) {
  const auto link = leases_->author(name);
  return link ? links_->cut({*link}) : Operation{};
}

std::optional<core::Record> MemoryStore::get(const std::string& name) const { return leases_->read(name).record; }

void MemoryStore::put(const std::string& name, core::Record record) {
  leasehold::detail::check_lease_name(name);
  const auto reply = leases_->overwrite(name, std::move(record));
  if (const auto* failure = std::get_if<core::Failure>(&reply)) {
    throw Error{failure->code, failure->diagnostic};
  }
}

void MemoryStore::erase(const std::string& name) { leases_->erase(name); }

}  // namespace leasehold::testing
