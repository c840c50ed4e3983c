// Labels for stores that have none: a note holds them, as `key=value` with commas between.

#include <leasehold/store.hpp>

#include "stores/common/forwarding_lock.hpp"
#include "stores/common/label_selector.hpp"
#include "stores/common/names.hpp"
#include "support/strings.hpp"

namespace leasehold {
namespace detail {
namespace {

constexpr const char* labels_note = "labels";

Labels labels_of(const core::Record& record) {
  Labels labels;
  if (const auto note = record.notes.find(labels_note); note != record.notes.end()) {
    for (const auto pair : split(note->second, ',')) {
      if (const auto equals = pair.find('='); equals != std::string_view::npos) {
        labels.emplace(pair.substr(0, equals), pair.substr(equals + 1));
      }
    }
  }
  return labels;
}

class LabellingLock final : public ForwardingLock {
 public:
  LabellingLock(std::unique_ptr<Lock> inner, Labels labels)
      : ForwardingLock{std::move(inner)}, labels_{std::move(labels)} {}

  Operation write(const core::Record& record, const core::Delivery& delivery, Handler handler) override {
    Labels all = labels_;
    all.merge(labels_of(record));
    std::string text;
    for (const auto& [key, value] : all) {
      text.append(text.empty() ? "" : ",").append(key).append("=").append(value);
    }
    core::Record labelled = record;
    labelled.notes[labels_note] = text;
    return ForwardingLock::write(labelled, delivery, std::move(handler));
  }

 private:
  Labels labels_;
};

/// Shows the Leases that do not match as missing.
class SelectedDirectory final : public Directory {
 public:
  SelectedDirectory(std::unique_ptr<Directory> all, const std::string& selector)
      : all_{std::move(all)}, text_{selector}, selector_{selector} {}

  [[nodiscard]] boost::asio::any_io_executor get_executor() const override { return all_->get_executor(); }
  [[nodiscard]] std::string name() const override { return all_->name() + "[" + text_ + "]"; }
  [[nodiscard]] std::shared_ptr<Clock> clock() const override { return all_->clock(); }
  Operation keep_ready() override { return all_->keep_ready(); }

  Operation watch(const core::Delivery& delivery, Handler handler) override {
    return all_->watch(delivery, [this, handler = std::move(handler)](core::DirectoryEvent event) {
      if (auto* sighting = std::get_if<core::Sighting>(&event)) {
        hide_unless_selected(sighting->snapshot);
      }
      handler(std::move(event));
    });
  }

  Operation list(const core::Delivery& delivery, ListHandler handler) override {
    return all_->list(delivery, [this, handler = std::move(handler)](core::Listing listing) {
      if (auto* found = std::get_if<0>(&listing)) {
        std::erase_if(*found,
                      [this](const auto& each) { return !selector_.matches(labels_of(*each.snapshot.record)); });
      }
      handler(std::move(listing));
    });
  }

  Operation read(const std::string& lease, const core::Delivery& delivery, Lock::Handler handler) override {
    return all_->read(lease, delivery, [this, handler = std::move(handler)](core::Reply reply) {
      if (auto* snapshot = std::get_if<core::Snapshot>(&reply)) {
        hide_unless_selected(*snapshot);
      }
      handler(std::move(reply));
    });
  }

  Operation erase(const std::string& lease, const core::Record& record, const core::Delivery& delivery,
                  Lock::Handler handler) override {
    return all_->erase(lease, record, delivery, std::move(handler));
  }

 private:
  void hide_unless_selected(core::Snapshot& snapshot) const {
    if (snapshot.record && !selector_.matches(labels_of(*snapshot.record))) {
      snapshot = {.missing_at = snapshot.record->version};
    }
  }

  std::unique_ptr<Directory> all_;
  std::string text_;
  LabelSelector selector_;
};

}  // namespace
}  // namespace detail

std::unique_ptr<Lock> Store::labelled_lock(const std::string& name, const Labels& labels) const {
  detail::check_labels(labels);
  return std::make_unique<detail::LabellingLock>(lock(name), labels);
}

std::unique_ptr<Directory> Store::select(const std::string& selector) const {
  return selector.empty() ? directory({}) : std::make_unique<detail::SelectedDirectory>(directory({}), selector);
}

LockSource StoreSource::lease(std::string name) const {
  return [open = open_, name = std::move(name)](const LockContext& context) { return open(context)->lock(name); };
}

}  // namespace leasehold
