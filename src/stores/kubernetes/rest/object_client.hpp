#pragma once

#include <leasehold/core/actions.hpp>

#include "stores/kubernetes/rest/api.hpp"
#include "stores/kubernetes/rest/object_codec.hpp"
#include "stores/kubernetes/rest/status.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace leasehold::detail {

using JsonReply = core::BasicReply<SharedObject>;
using JsonHandler = std::function<void(JsonReply)>;

/// Requests about one named object of coordination.k8s.io, with the contract of Lock, or with no name, about all of
/// one kind in a namespace. Its operations may outlive it.
struct ObjectClient {
  std::shared_ptr<Api> api;
  std::string version;
  std::string namespace_name;
  Expected expected;
  std::uint64_t sender = http::new_sender();

  [[nodiscard]] std::string collection_path() const;
  [[nodiscard]] Access access(std::string verb) const;

  [[nodiscard]] Operation read(const core::Delivery& delivery, JsonHandler handler) const;
  /// PUT, which also creates. Unlike POST, a Role that is limited by resourceNames allows that.
  [[nodiscard]] Operation write(std::string body, const core::Delivery& delivery, JsonHandler handler) const;
  /// Answers with what a write would store, and stores nothing.
  [[nodiscard]] Operation rehearse(std::string body, const core::Delivery& delivery, JsonHandler handler) const;
  [[nodiscard]] Operation erase(const core::Delivery& delivery, JsonHandler handler) const;
  /// Only if the object still has the uid and the version of `record`.
  [[nodiscard]] Operation erase(const core::Record& record, const core::Delivery& delivery, JsonHandler handler) const;
  [[nodiscard]] Operation watch(const core::Delivery& delivery, JsonHandler handler) const;
};

/// Sends a GET, and answers with whatever JSON comes back.
Operation get_json(Api& api, std::string target, Access access, const core::Delivery& delivery, JsonHandler handler);

/// Passes objects through `decode`. What that throws becomes a Failure, and nothing follows a Failure.
template <class Object, class Decode>
JsonHandler decoding(const Decode& decode, std::function<void(core::BasicReply<Object>)> handler) {
  return [decode, handler = std::move(handler), failed = std::make_shared<bool>()](JsonReply reply) {
    core::BasicReply<Object> decoded;
    try {
      if (auto* snapshot = std::get_if<JsonSnapshot>(&reply)) {
        decoded =
            core::BasicSnapshot<Object>{snapshot->record ? std::optional{decode(**snapshot->record)} : std::nullopt,
                                        snapshot->missing_at, snapshot->consecutive};
      } else {
        decoded = std::get<core::Failure>(std::move(reply));
      }
    } catch (const Error& refusal) {
      decoded = failure_of(refusal);
    }
    if (!std::exchange(*failed, *failed || std::holds_alternative<core::Failure>(decoded))) {
      handler(std::move(decoded));
    }
  };
}

}  // namespace leasehold::detail
