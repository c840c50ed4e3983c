#pragma once

#include <leasehold/core/record.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace leasehold::detail {

inline std::string lease_collection(const std::string& namespace_name) {
  return "/apis/coordination.k8s.io/v1/namespaces/" + namespace_name + "/leases";
}

// The decoders throw Error with Errc::bad_reply, Errc::limit_exceeded or Errc::unsupported_server. Its message
// completes "the server sent ...". A Lease that is not called `name` is a bad reply.

core::Record decode_lease(std::string_view text, std::string_view name);

/// Reads a list that was narrowed down to one name.
core::Snapshot decode_lease_list(std::string_view text, std::string_view name);

struct WatchEvent {
  /// Empty for a bookmark or an error.
  std::optional<core::Snapshot> snapshot{};
  /// The server is ending the watch, as it does when the version has expired.
  bool is_error = false;
};

WatchEvent decode_watch_event(std::string_view line, std::string_view name);

/// The body of a PUT. All that decode_lease() kept in `rest` goes back as it came.
std::string encode_lease(const core::Record& record, std::string_view name);

}  // namespace leasehold::detail
