#pragma once

#include <leasehold/core/history.hpp>
#include <leasehold/core/members.hpp>
#include <leasehold/directory.hpp>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace leasehold::cli {

/// Passes on the wanted Leases of a Directory, and notes how each term ended, which a Membership does not say.
class EndingRecorder final : public Directory {
 public:
  struct End {
    std::optional<core::WallTime> start{};
    core::Ending ending = core::Ending::unknown;
    std::string writer{};
  };

  /// `is_wanted` is shown each sighting.
  EndingRecorder(std::unique_ptr<Directory> leases, std::function<bool(const core::Sighting&)> is_wanted)
      : leases_{std::move(leases)}, is_wanted_{std::move(is_wanted)} {}

  /// Of a term that has just ended.
  End take_end(const Member& member) {
    const auto end = ends_.extract(member.lease);
    return end && end.mapped().start == member.since ? end.mapped() : End{};
  }

  [[nodiscard]] boost::asio::any_io_executor get_executor() const override { return leases_->get_executor(); }
  [[nodiscard]] std::string name() const override { return leases_->name(); }
  Operation keep_ready() override { return leases_->keep_ready(); }

  Operation watch(const core::Delivery& delivery, Handler handler) override {
    return leases_->watch(delivery, [this, handler = std::move(handler)](core::DirectoryEvent event) {
      if (const auto* sighting = std::get_if<core::Sighting>(&event)) {
        if (!is_wanted_(*sighting)) {
          return;
        }
        see(sighting->name, sighting->snapshot.record);
      }
      handler(std::move(event));
    });
  }

  Operation read(const std::string& lease, const core::Delivery& delivery, Lock::Handler handler) override {
    return leases_->read(lease, delivery, std::move(handler));
  }

  Operation erase(const std::string& lease, const core::Record& record, const core::Delivery& delivery,
                  Lock::Handler handler) override {
    return leases_->erase(lease, record, delivery, std::move(handler));
  }

 private:
  void see(const std::string& name, const std::optional<core::Record>& record) {
    const auto before = held_.extract(name);
    if (const auto ending = before ? core::ending_between(before.mapped(), record) : std::nullopt) {
      if (ends_.size() == most_untaken) {
        ends_.clear();
      }
      ends_[name] = {before.mapped().spec.acquire_time, *ending, record ? record->writer : ""};
    }
    if (record && !record->spec.holder.empty()) {
      held_[name] = {.uid = record->uid, .spec = record->spec, .mark = record->mark};
    }
  }

  /// Nobody asks for the end of a term that had expired before.
  static constexpr std::size_t most_untaken = 100'000;

  std::unique_ptr<Directory> leases_;
  std::function<bool(const core::Sighting&)> is_wanted_;
  std::map<std::string, core::Record> held_;
  std::map<std::string, End> ends_;
};

}  // namespace leasehold::cli
