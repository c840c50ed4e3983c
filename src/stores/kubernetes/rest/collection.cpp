#include "stores/kubernetes/rest/collection.hpp"

#include "http/url.hpp"
#include "support/entropy.hpp"
#include "support/strings.hpp"

namespace leasehold::detail {
namespace {

class CollectionReader : public std::enable_shared_from_this<CollectionReader> {
 public:
  CollectionReader(Collection collection, core::Delivery delivery, bool watches, CollectionHandler handler)
      : collection_{std::move(collection)}, delivery_{delivery}, watches_{watches}, handler_{std::move(handler)} {}

  void start() {
    const auto paging =
        "limit=" + std::to_string(page_size_) + (next_.empty() ? "" : "&continue=") + percent_encode(next_);
    request_ = objects().api->send(http::request_for(http::Method::get, target(paging), delivery_),
                                   {[this](const http::Outcome& outcome) { on_page(outcome); }});
    delivery_.fresh_connection = false;
  }

 private:
  /// Small, since a page takes ten times its size once parsed. The smaller fits a reply whatever the annotations.
  static constexpr int usual_page_size = 50;
  static constexpr int smallest_page_size = 2;

  static core::Failure ended() { return {Errc::watch_ended, "the watch has ended."}; }

  [[nodiscard]] const ObjectClient& objects() const { return collection_.objects; }

  [[nodiscard]] std::string prefix_of(const Json& object) const {
    return objects().namespace_name.empty() ? text_of(member(object, "metadata"), "namespace") + "/" : "";
  }

  /// The field selector is also what lets a Role that is limited by resourceNames list and watch.
  [[nodiscard]] std::string target(const std::string& query) const {
    const auto& name = objects().expected.name;
    const auto& labels = collection_.label_selector;
    return objects().collection_path() + "?" + (labels.empty() ? "" : "labelSelector=" + percent_encode(labels) + "&") +
           (name.empty() ? "" : "fieldSelector=metadata.name%3D" + percent_encode(name) + "&") + query;
  }

  [[nodiscard]] std::optional<core::Failure> failure_in(const http::Outcome& outcome, const char* verb) const {
    if (const auto* failure = std::get_if<core::Failure>(&outcome)) {
      return *failure;
    }
    const auto& response = std::get<http::Response>(outcome);
    return response.status == 200 ? std::nullopt : std::optional{failure_of(response, objects().access(verb))};
  }

  void on_page(const http::Outcome& outcome) {
    auto failure = failure_in(outcome, "list");
    Page page;
    try {
      page = failure ? Page{} : decode_list(std::get<http::Response>(outcome).body, objects().expected);
    } catch (const Error& refusal) {
      failure = failure_of(refusal);
    }
    if (!failure) {
      hand_out(std::move(page));
    } else if (failure->code == Errc::limit_exceeded && objects().expected.name.empty() &&
               page_size_ > smallest_page_size) {
      page_size_ = std::max(smallest_page_size, page_size_ / 8);
      start();
    } else {
      deliver(std::move(*failure));
    }
  }

  void hand_out(Page page) {
    for (Json& object : page.items) {
      Item item{prefix_of(object) + name_of(object), {.missing_at = page.version}};
      item.snapshot.record = share_object(std::move(object));
      if (!deliver(std::move(item))) {
        return;
      }
    }
    next_ = std::move(page.next);
    if (!next_.empty()) {
      start();
    } else if (deliver(ListEnd{page.version}) && watches_) {
      watch_from(page.version);
    }
  }

  void watch_from(core::Version version) {
    if (objects().namespace_name.empty()) {
      deliver(core::Failure{Errc::watch_unavailable, "the Leases of all namespaces can only be listed."});
      return;
    }
    // Spread out, so that replicas which started together do not all list together.
    const std::chrono::seconds lifetime{1800 + (random_seed() % 1800)};
    const auto query =
        "watch=1&resourceVersion=" + std::to_string(version) + "&timeoutSeconds=" + std::to_string(lifetime.count());
    auto request = http::request_for(http::Method::get, target(query), delivery_);
    request.stream_lifetime = lifetime + delivery_.timeout;
    const auto on_end = [this](const http::Outcome& outcome) {
      deliver(failure_in(outcome, "watch").value_or(ended()));
    };
    request_ = objects().api->send(std::move(request), {on_end, [this](std::string_view line) { on_line(line); }});
  }

  void on_line(std::string_view line) {
    WatchEvent event;
    try {
      event = trim(line).empty() ? WatchEvent{} : decode_watch_event(line, objects().expected, objects().api->parser());
    } catch (const Error& refusal) {
      deliver(failure_of(refusal));
      return;
    }
    if (event.snapshot) {
      deliver(Item{std::move(event.name), std::move(*event.snapshot)});
    } else if (event.is_error) {
      deliver(ended());
    }
  }

  /// Returns false if the handler has cancelled this, which is then gone.
  bool deliver(CollectionEvent event) {
    const auto alive = weak_from_this();
    const auto handler = handler_;
    if (std::holds_alternative<core::Failure>(event)) {
      request_ = {};
    }
    handler(std::move(event));
    return !alive.expired();
  }

  Collection collection_;
  core::Delivery delivery_;
  bool watches_;
  CollectionHandler handler_;
  int page_size_ = usual_page_size;
  std::string next_;
  Operation request_;
};

}  // namespace

Operation list_collection(Collection collection, const core::Delivery& delivery, CollectionHandler handler) {
  return start_job<CollectionReader>(std::move(collection), delivery, false, std::move(handler));
}

Operation watch_collection(Collection collection, const core::Delivery& delivery, CollectionHandler handler) {
  return start_job<CollectionReader>(std::move(collection), delivery, true, std::move(handler));
}

Operation list_one(Collection collection, const core::Delivery& delivery, JsonHandler handler) {
  const auto on_event = [found = std::make_shared<JsonSnapshot>(),
                         handler = std::move(handler)](CollectionEvent event) {
    if (auto* item = std::get_if<Item>(&event)) {
      *found = std::move(item->snapshot);
    } else if (const auto* end = std::get_if<ListEnd>(&event)) {
      found->missing_at = end->version;
      handler(std::move(*found));
    } else {
      handler(std::get<core::Failure>(std::move(event)));
    }
  };
  return list_collection(std::move(collection), delivery, on_event);
}

}  // namespace leasehold::detail
