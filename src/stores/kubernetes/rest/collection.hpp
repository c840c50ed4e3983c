#pragma once

#include "stores/kubernetes/rest/object_client.hpp"

#include <functional>
#include <string>
#include <variant>

namespace leasehold::detail {

/// The objects of one kind in a namespace: all, or those with the name and the labels given.
struct Collection {
  ObjectClient objects;
  std::string label_selector{};
};

struct Item {
  std::string name{};
  /// Its missing_at is the version of the list or the event, also if the object is there.
  JsonSnapshot snapshot{};
};

struct ListEnd {
  core::Version version = 0;
};

using CollectionEvent = std::variant<Item, ListEnd, core::Failure>;
using CollectionHandler = std::function<void(CollectionEvent)>;

/// Answers with each object, a page at a time, and then with ListEnd. A Failure ends it early.
Operation list_collection(Collection collection, const core::Delivery& delivery, CollectionHandler handler);

/// The same, then with each later change, and last with a Failure.
Operation watch_collection(Collection collection, const core::Delivery& delivery, CollectionHandler handler);

/// Reads the one object that `collection` names, with the permission to list. It is missing if it lacks the labels.
Operation list_one(Collection collection, const core::Delivery& delivery, JsonHandler handler);

}  // namespace leasehold::detail
