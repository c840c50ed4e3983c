#include <leasehold/nomad/variable_directory.hpp>

#include "stores/nomad/refusal.hpp"
#include "stores/nomad/variable_client.hpp"
#include "stores/nomad/variable_codec.hpp"
#include "support/answers.hpp"
#include "support/strings.hpp"

#include <map>
#include <utility>
#include <vector>

namespace leasehold {
namespace detail {
namespace {

/// A Variable in which no elector has written is somebody else's, and no Lease.
core::Snapshot as_lease_only(core::Snapshot snapshot) {
  if (snapshot.record && snapshot.record->lacks_holder_field) {
    snapshot.record.reset();
  }
  return snapshot;
}

/// Lists a prefix again whenever it changes. A list has no items, so each Variable that has changed is then read.
class PrefixWatch : public std::enable_shared_from_this<PrefixWatch> {
 public:
  PrefixWatch(std::shared_ptr<NomadApi> api, std::string prefix, core::Delivery delivery, Directory::Handler handler)
      : api_{std::move(api)}, prefix_{std::move(prefix)}, delivery_{delivery}, handler_{std::move(handler)} {}

  void start() { list({}); }

 private:
  using Indexes = std::map<std::string, core::Version>;

  [[nodiscard]] std::string target() const { return api_->target("/v1/vars") + "&per_page=500&prefix=" + prefix_; }

  void list(const std::string& token) {
    const auto page = token.empty() ? "" : "&next_token=" + percent_encode(token);
    step_ = api_->send(http::request_for(http::Method::get, target() + page, delivery_),
                       [this, first = token.empty()](const http::Outcome& outcome) { on_page(outcome, first); });
    delivery_.fresh_connection = false;
  }

  void on_page(const http::Outcome& outcome, bool first) {
    const auto* response = std::get_if<http::Response>(&outcome);
    if (response == nullptr || response->status != 200 || !index_of(*response)) {
      deliver(response == nullptr ? std::get<core::Failure>(outcome)
                                  : nomad_refusal(*response, "list", api_->config().namespace_name, prefix_ + "*"));
      return;
    }
    index_ = first ? *index_of(*response) : index_;
    try {
      note_all(parse_json(response->body));
    } catch (const Error& refusal) {
      deliver(nomad_refusal(refusal));
      return;
    }
    if (const auto token = response->extension("x-nomad-nexttoken"); !token.empty()) {
      list(token);
      return;
    }
    for (const auto& [name, index] : listed_) {
      if (const auto known = told_.find(name); known == told_.end() || known->second != index) {
        changed_.push_back(name);
      }
    }
    for (const auto& [name, index] : told_) {
      if (!listed_.contains(name)) {
        changed_.push_back(name);
      }
    }
    told_ = std::exchange(listed_, {});
    read_next();
  }

  void note_all(const Json& variables) {
    if (!variables.is_array()) {
      throw Error{Errc::bad_reply, "JSON that is not a list of Variables"};
    }
    for (const Json& variable : variables) {
      const Json& index = member(variable, "ModifyIndex");
      if (const auto name = lease_name_at(prefix_, text_of(variable, "Path")); !name.empty()) {
        listed_[name] = index.is_number_unsigned() ? index.get<core::Version>() : 0;
      }
    }
  }

  void read_next() {
    if (changed_.empty()) {
      if (std::exchange(told_listed_, true) || deliver(core::Listed{})) {
        await_change();
      }
      return;
    }
    const auto name = std::move(changed_.back());
    changed_.pop_back();
    step_ = VariableClient{api_, variable_path(prefix_, name)}.read(delivery_, [this, name](core::Reply reply) {
      auto* failure = std::get_if<core::Failure>(&reply);
      // One that is natively locked or damaged is no Lease, and must not hide the others.
      if (failure != nullptr && failure->code != Errc::rejected) {
        deliver(std::move(*failure));
      } else if (deliver(core::Sighting{name, failure != nullptr
                                                  ? core::Snapshot{}
                                                  : as_lease_only(std::get<core::Snapshot>(std::move(reply)))})) {
        read_next();
      }
    });
  }

  void await_change() {
    constexpr std::chrono::milliseconds pause_between_lists{10};
    step_ = after(api_->executor(), pause_between_lists, [this] {
      step_ = api_->await_change(target(), index_, delivery_,
                                 [this](const http::Outcome& outcome) { on_page(outcome, true); });
    });
  }

  /// Returns false if the handler has cancelled this, which is then gone.
  bool deliver(core::DirectoryEvent event) {
    const auto alive = weak_from_this();
    const auto handler = handler_;
    handler(std::move(event));
    return !alive.expired();
  }

  std::shared_ptr<NomadApi> api_;
  std::string prefix_;
  core::Delivery delivery_;
  Directory::Handler handler_;
  core::Version index_ = 0;
  Indexes listed_;
  Indexes told_;
  std::vector<std::string> changed_;
  bool told_listed_ = false;
  Operation step_;
};

/// Lists a prefix in all namespaces, page by page.
class NamespaceSearch {
 public:
  using Handler = std::function<void(std::variant<std::set<std::string>, core::Failure>)>;

  NamespaceSearch(std::shared_ptr<NomadApi> api, std::string prefix, core::Delivery delivery, Handler handler)
      : api_{std::move(api)}, prefix_{std::move(prefix)}, delivery_{delivery}, handler_{std::move(handler)} {}

  void start(const std::string& token = {}) {
    const auto target =
        api_->target("/v1/vars", "*") + "&per_page=500&prefix=" + prefix_ + "&next_token=" + percent_encode(token);
    step_ = api_->send(http::request_for(http::Method::get, target, delivery_),
                       std::bind_front(&NamespaceSearch::on_page, this));
  }

 private:
  void on_page(const http::Outcome& outcome) {
    const auto handler = handler_;
    const auto* response = std::get_if<http::Response>(&outcome);
    if (response == nullptr || response->status != 200) {
      handler(response == nullptr ? std::get<core::Failure>(outcome)
                                  : nomad_refusal(*response, "list", "*", prefix_ + "*"));
      return;
    }
    try {
      for (const Json& variable : parse_json(response->body)) {
        found_.insert(text_of(variable, "Namespace"));
      }
    } catch (const Error& refusal) {
      handler(nomad_refusal(refusal));
      return;
    }
    const auto token = response->extension("x-nomad-nexttoken");
    token.empty() ? handler(found_) : start(token);
  }

  std::shared_ptr<NomadApi> api_;
  std::string prefix_;
  core::Delivery delivery_;
  Handler handler_;
  std::set<std::string> found_;
  Operation step_;
};

/// Follows one Variable as a group of one.
Operation watch_alone(const VariableClient& variable, const std::string& name, const core::Delivery& delivery,
                      Directory::Handler handler) {
  const auto listed = std::make_shared<bool>(false);
  return holding(listed, variable.watch(delivery, [weak = std::weak_ptr{listed}, name,
                                                   handler = std::move(handler)](core::Reply reply) {
    if (auto* failure = std::get_if<core::Failure>(&reply)) {
      handler(std::move(*failure));
      return;
    }
    handler(core::Sighting{name, as_lease_only(std::get<core::Snapshot>(std::move(reply)))});
    if (const auto wanted = weak.lock(); wanted && !std::exchange(*wanted, true)) {
      handler(core::Listed{});
    }
  }));
}

}  // namespace
}  // namespace detail

namespace nomad {

VariableDirectory::VariableDirectory(const Client& client, std::string name, VariableOptions options)
    : api_{detail::NomadApi::of(client)}, name_{std::move(name)}, options_{std::move(options)} {
  detail::variable_path(options_.prefix, name_.empty() ? "x" : name_);
}

boost::asio::any_io_executor VariableDirectory::get_executor() const { return api_->executor(); }

std::string VariableDirectory::name() const {
  return api_->config().namespace_name + "/" + (name_.empty() ? "[" + options_.prefix + "]" : name_);
}

Operation VariableDirectory::watch(const core::Delivery& delivery, Handler handler) {
  if (name_.empty()) {
    return detail::start_job<detail::PrefixWatch>(api_, options_.prefix, delivery, std::move(handler));
  }
  return detail::watch_alone({api_, detail::variable_path(options_.prefix, name_)}, name_, delivery,
                             std::move(handler));
}

Operation VariableDirectory::read(const std::string& lease, const core::Delivery& delivery, Lock::Handler handler) {
  if (!holds(lease)) {
    return detail::answer_soon(get_executor(), std::move(handler), core::Snapshot{});
  }
  return detail::VariableClient{api_, detail::variable_path(options_.prefix, lease)}.read(delivery, std::move(handler));
}

Operation VariableDirectory::erase(const std::string& lease, const core::Record& record, const core::Delivery& delivery,
                                   Lock::Handler handler) {
  if (!holds(lease)) {
    return detail::answer_soon(get_executor(), std::move(handler), core::Snapshot{});
  }
  return detail::VariableClient{api_, detail::variable_path(options_.prefix, lease)}.erase(record, delivery,
                                                                                           std::move(handler));
}

bool VariableDirectory::holds(const std::string& lease) const {
  return !lease.empty() && detail::lease_name_at(options_.prefix, options_.prefix + lease) == lease &&
         (name_.empty() || lease == name_);
}

Operation VariableDirectory::keep_ready() { return api_->keep_ready(); }

Operation VariableDirectory::find_regions(const core::Delivery& delivery,
                                          std::function<void(std::vector<std::string>)> handler) {
  return api_->find_regions(delivery, std::move(handler));
}

Operation VariableDirectory::find_namespaces(
    const core::Delivery& delivery, std::function<void(std::variant<std::set<std::string>, core::Failure>)> handler) {
  return detail::start_job<detail::NamespaceSearch>(api_, options_.prefix, delivery, std::move(handler));
}

}  // namespace nomad
}  // namespace leasehold
