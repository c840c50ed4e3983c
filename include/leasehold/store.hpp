#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/directory.hpp>
#include <leasehold/lock.hpp>
#include <leasehold/store_source.hpp>

#include <cstddef>
#include <map>
#include <memory>
#include <string>

namespace leasehold {

/// Keys and values of up to 63 letters, digits, '-', '_' and '.'. A key may have a prefix like "example.com/".
using Labels = std::map<std::string, std::string>;

/// A place where Leases are kept. Every recipe runs on the Locks and Directories that it makes, which share its
/// executor and its connections, and may outlive it.
///
/// Every member is safe from any thread, and sends nothing. For a name, a label or a selector that the store would
/// refuse, it throws Error with Errc::invalid_name or Errc::invalid_options.
class LEASEHOLD_API Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  /// The strand that all its Locks and Directories run on.
  [[nodiscard]] virtual boost::asio::any_io_executor get_executor() const = 0;

  /// The Lease `name`, which need not exist yet.
  [[nodiscard]] virtual std::unique_ptr<Lock> lock(const std::string& name) const = 0;

  /// Just the Lease `name`, or if that is empty, all.
  [[nodiscard]] virtual std::unique_ptr<Directory> directory(const std::string& name) const = 0;

  // A store with no labels of its own need not override these two, which then keep them in Record::notes.

  /// A Lock that puts `labels` on its Lease with every write.
  [[nodiscard]] virtual std::unique_ptr<Lock> labelled_lock(const std::string& name, const Labels& labels) const;

  /// The Leases whose labels match `selector`, such as "app=billing,tier!=test".
  [[nodiscard]] virtual std::unique_ptr<Directory> select(const std::string& selector) const;

  /// What Kubernetes has room for.
  static constexpr std::size_t default_note_bytes = std::size_t{240} << 10U;

  /// How many bytes one Lease has room for in Record::notes. It limits a group of shards. The default suits
  /// Kubernetes, so a store with smaller records must override it.
  [[nodiscard]] virtual std::size_t note_bytes() const { return default_note_bytes; }

  /// True if each watch takes one of a few connections. A member of a group then polls what it need not know at once.
  [[nodiscard]] virtual bool rations_watches() const { return false; }
};

}  // namespace leasehold
