#include <leasehold/backend.hpp>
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

/// One replica's way to the Leases.
class MemoryBackend final : public Backend {
 public:
  MemoryBackend(const boost::asio::any_io_executor& executor, std::shared_ptr<Clock> clock,
                std::shared_ptr<detail::MemoryLeases> leases, std::shared_ptr<detail::Links> links, std::string replica)
      : Backend{boost::asio::make_strand(executor), "", std::move(clock)},
        leases_{std::move(leases)},
        links_{std::move(links)},
        link_{links_->add(std::move(replica))} {}

  Operation read(const std::string& name, const core::Delivery& delivery, Lock::Handler handler) override {
    return request(delivery, handler, [leases = leases_, name] { return leases->read(name); });
  }

  Operation write(const std::string& name, const core::Record& record, const core::Delivery& delivery,
                  Lock::Handler handler) override {
    return request(delivery, handler, [leases = leases_, name, record, link = link_] {
      return leases->compare_and_swap(name, record, link);
    });
  }

  Operation erase(const std::string& name, const core::Record& record, const core::Delivery& delivery,
                  Lock::Handler handler) override {
    return request(delivery, handler, [leases = leases_, name, record] { return leases->erase(name, record); });
  }

  Operation list(const core::Delivery& delivery, Directory::ListHandler handler) override {
    return request(delivery, handler, [leases = leases_] { return leases->list(); });
  }

  Operation watch(const std::string& name, const core::Delivery& delivery, Directory::Handler handler) override {
    return send(delivery, handler, [leases = leases_, name, handler](Call& call, const Carrier& carry) {
      const auto id = leases->watch(name, [carry, handler](const core::DirectoryEvent& event) {
        carry([handler, event](Call&) { handler(event); });
      });
      call.watch = Operation{[leases, name, id] { leases->unwatch(name, id); }};
    });
  }

 private:
  /// One request or watch, which is cancelled by being destroyed.
  struct Call {
    Operation timeout;
    Operation watch;
    bool timed_out = false;
  };

  using Step = std::function<void(Call&)>;
  /// Carries a step over the link, from any thread, and runs it on the executor if the call is still wanted.
  using Carrier = std::function<void(Step)>;

  [[nodiscard]] Carrier carrier_for(std::weak_ptr<Call> weak) const {
    return [weak = std::move(weak), on = executor(), links = links_, link = link_](Step step) {
      links->pass(link, [weak, on, step = std::move(step)] {
        boost::asio::post(on, [weak, step] {
          if (const auto call = weak.lock(); call && !call->timed_out) {
            call->timeout = {};
            step(*call);
          }
        });
      });
    };
  }

  /// `serve` runs when the request reaches the store.
  Operation send(const core::Delivery& delivery, std::function<void(core::Failure)> fail,
                 std::function<void(Call&, const Carrier&)> serve) {
    const auto call = std::make_shared<Call>();
    const Carrier carry = carrier_for(call);
    if (links_->is_cut(link_)) {
      call->timeout =
          clock()->alarm(executor(), clock()->elapsed() + delivery.timeout, [&late = *call, fail = std::move(fail)] {
            late.timed_out = true;
            fail({Errc::timed_out, "the store does not answer, since it is away or this replica is partitioned."});
          });
      carry([carry, serve = std::move(serve)](Call& arrived) { serve(arrived, carry); });
    } else {
      serve(*call, carry);
    }
    return Operation{[call] {}};
  }

  template <class Handler, class Serve>
  Operation request(const core::Delivery& delivery, const Handler& handler, Serve serve) {
    return send(delivery, handler, [handler, serve = std::move(serve)](Call&, const Carrier& carry) {
      carry([handler, reply = serve()](Call&) { handler(reply); });
    });
  }

  std::shared_ptr<detail::MemoryLeases> leases_;
  std::shared_ptr<detail::Links> links_;
  detail::Links::Id link_;
};

}  // namespace

MemoryStore::MemoryStore(std::shared_ptr<Clock> clock)
    : clock_{std::move(clock)},
      leases_{std::make_shared<detail::MemoryLeases>()},
      links_{std::make_shared<detail::Links>()} {}

std::shared_ptr<Store> MemoryStore::open(const boost::asio::any_io_executor& executor, std::string replica,
                                         const std::shared_ptr<Clock>& clock) const {
  return make_store(
      std::make_shared<MemoryBackend>(executor, clock ? clock : clock_, leases_, links_, std::move(replica)));
}

std::unique_ptr<Lock> MemoryStore::lock(const boost::asio::any_io_executor& executor, const std::string& name,
                                        std::string replica) const {
  return open(executor, std::move(replica))->lock(name);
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

Operation MemoryStore::outage() { return links_->cut_all(); }

std::optional<core::Record> MemoryStore::get(const std::string& name) const { return leases_->read(name).record; }

void MemoryStore::put(const std::string& name, core::Record record) {
  leasehold::detail::check_lease_name(name);
  const auto reply = leases_->overwrite(name, std::move(record));
  if (const auto* failure = std::get_if<core::Failure>(&reply)) {
    throw Error{failure->code, failure->diagnostic};
  }
}

void MemoryStore::erase(const std::string& name) { leases_->erase(name, std::nullopt); }

}  // namespace leasehold::testing
