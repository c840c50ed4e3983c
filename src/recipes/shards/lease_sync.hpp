#pragma once

#include <leasehold/core/detail/common/object_sync.hpp>

#include "recipes/shards/shards_actions.hpp"
#include "recipes/shards/shards_settings.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

namespace leasehold::core::detail {

/// An ObjectSync for one of the several Leases that a member deals with.
class LeaseSync {
 public:
  /// What a reply came to.
  struct News {
    std::optional<Change> change{};
    /// A read, as opposed to a watch or a write, found no Lease.
    bool read_found_none = false;
  };

  LeaseSync(ShardsContext& context, LeaseHandle handle)
      : handle_{handle}, sync_{context.timings(), context.random, 0} {}

  [[nodiscard]] LeaseHandle handle() const { return handle_; }
  [[nodiscard]] bool known() const { return sync_.latest().known(); }
  [[nodiscard]] const std::optional<Record>& record() const { return sync_.latest().record(); }
  [[nodiscard]] bool has_write_in_flight() const { return sync_.has_write_in_flight(); }

  News receive(ShardsStep& step, RequestId id, Reply reply) {
    News news;
    const bool was_read = std::erase(reads_, id) > 0;
    run(step, [&](Step& inner) {
      if (auto* snapshot = std::get_if<Snapshot>(&reply)) {
        news.read_found_none = was_read && !snapshot->record;
        news.change = sync_.receive(inner, id, std::move(*snapshot));
      } else {
        sync_.receive(inner, id, std::get<Failure>(reply));
      }
    });
    return news;
  }

  void read_and_watch(ShardsStep& step, const SyncNeeds& needs) {
    run(step, [&](Step& inner) { sync_.read_and_watch(inner, needs); });
  }

  /// Whether a write or a deletion may be sent now. If not, it sets the alarm.
  [[nodiscard]] bool await_turn_to_write(ShardsStep& step) const { return step.wait_until(sync_.write_due(never)); }

  void write(ShardsStep& step, Record record) { send<Write>(step, std::move(record)); }
  void erase(ShardsStep& step) { send<Erase>(step, {.uid = record()->uid, .version = record()->version}); }

  void write_landed(ShardsStep& step) {
    run(step, [&](Step& inner) { sync_.write_landed(inner); });
  }

  void writes_not_needed(ShardsStep& step) {
    run(step, [&](Step& inner) { sync_.writes_not_needed(inner); });
  }

 private:
  template <class Request>
  void send(ShardsStep& step, Record record) {
    Write opened;
    run(step, [&](Step& inner) { opened = sync_.open_write(inner); });
    step.emit(OnLease{handle_, Request{opened.id, opened.delivery, std::move(record)}});
    step.set_alarm(sync_.write_due(never));
  }

  template <class Code>
  void run(ShardsStep& step, const Code& code) {
    Step inner{{step.now(), step.wall()}};
    code(inner);
    step.set_alarm(inner.alarm());
    for (Action& action : inner.take_actions()) {
      if (const auto* read = std::get_if<Read>(&action)) {
        reads_.push_back(read->id);
      } else if (const auto* cancel = std::get_if<Cancel>(&action)) {
        std::erase(reads_, cancel->id);
      }
      emit_on_lease(step, handle_, std::move(action));
    }
  }

  LeaseHandle handle_;
  ObjectSync<Record> sync_;
  /// Those in flight.
  std::vector<RequestId> reads_;
};

}  // namespace leasehold::core::detail
