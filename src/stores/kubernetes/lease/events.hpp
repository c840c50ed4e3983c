#pragma once

#include "stores/kubernetes/rest/object_client.hpp"

#include <list>
#include <memory>
#include <optional>
#include <string>

namespace leasehold::detail {

enum class EventType : std::uint8_t { normal, warning };

/// Posts Events about one Lease in the background. Use it on the Api's executor.
class EventRecorder : public std::enable_shared_from_this<EventRecorder> {
 public:
  explicit EventRecorder(ObjectClient lease) : lease_{std::move(lease)} {}

  /// The first attempt outlives this by a little. If the server cannot be reached, more follow for as long as this
  /// lives.
  void record(const std::optional<core::Record>& record, EventType type, const std::string& message);

 private:
  void post(const std::string& event);
  void post_later(const std::string& event);

  ObjectClient lease_;
  /// The oldest first.
  std::list<std::string> unsent_;
  Operation retry_;
};

}  // namespace leasehold::detail
