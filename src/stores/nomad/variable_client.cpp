#include "stores/nomad/variable_client.hpp"

#include "stores/common/record_rules.hpp"
#include "stores/nomad/refusal.hpp"
#include "stores/nomad/variable_codec.hpp"
#include "support/answers.hpp"

#include <utility>

namespace leasehold::detail {
namespace {

std::string target_of(const VariableClient& variable) { return variable.api->target("/v1/var/" + variable.path); }

http::Request request_about(const VariableClient& variable, http::Method method, const core::Delivery& delivery,
                            const std::string& query = {}) {
  auto request = http::request_for(method, target_of(variable) + query, delivery);
  request.sender = variable.sender;
  return request;
}

core::Reply reply_of(const VariableClient& variable, const std::string& verb, const http::Outcome& outcome) {
  if (const auto* failure = std::get_if<core::Failure>(&outcome)) {
    return *failure;
  }
  const auto& response = std::get<http::Response>(outcome);
  // A 404 without the index comes from a wrong URL or a proxy, and says nothing.
  if ((verb == "read" && response.status == 404 && index_of(response)) ||
      (verb == "delete" && response.status == 204)) {
    return core::Snapshot{.missing_at = index_of(response).value_or(0)};
  }
  if (verb != "read" && response.status == 409) {
    return core::Failure{Errc::conflict, "the Variable has changed since it was read."};
  }
  if (response.status != 200) {
    return nomad_refusal(response, verb, variable.api->config().namespace_name, variable.path);
  }
  try {
    return core::Snapshot{decode_variable(parse_json(response.body), variable.path)};
  } catch (const Error& refusal) {
    return nomad_refusal(refusal);
  }
}

/// A conflict that shows no Variable, as it does for one that is missing or natively locked.
bool is_blank_conflict(const http::Outcome& outcome) {
  const auto* response = std::get_if<http::Response>(&outcome);
  try {
    return response != nullptr && response->status == 409 && member(parse_json(response->body), "ModifyIndex") == 0;
  } catch (const Error&) {
    return false;
  }
}

/// A write, or with Method::erase a deletion.
class CheckAndSet {
 public:
  CheckAndSet(VariableClient variable, http::Method method, const core::Record& record, core::Delivery delivery,
              Lock::Handler handler)
      : variable_{std::move(variable)},
        request_{request_about(variable_, method, delivery, "&cas=" + std::to_string(record.version))},
        deletes_{method == http::Method::erase},
        version_{record.version},
        delivery_{delivery},
        handler_{std::move(handler)} {
    request_.body = deletes_ ? "" : encode_variable(record);
  }

  void start() {
    step_ = variable_.api->send(std::move(request_), [this](const http::Outcome& outcome) {
      if (is_blank_conflict(outcome)) {
        look_for_native_lock(reply_of(variable_, deletes_ ? "delete" : "write", outcome));
      } else {
        std::exchange(handler_, nullptr)(reply_of(variable_, deletes_ ? "delete" : "write", outcome));
      }
    });
  }

 private:
  /// An ordinary token is not shown the lock. But only a lock refuses a write whose index is still the right one.
  void look_for_native_lock(core::Reply conflict) {
    variable_.sender = 0;
    step_ = variable_.read(delivery_, [this, conflict = std::move(conflict)](const core::Reply& reply) {
      const auto* snapshot = std::get_if<core::Snapshot>(&reply);
      if (deletes_ && snapshot != nullptr && !snapshot->record) {
        std::exchange(handler_, nullptr)(reply);
        return;
      }
      const bool locked = snapshot != nullptr && snapshot->record && snapshot->record->version == version_;
      std::exchange(handler_, nullptr)(
          locked ? core::Failure{Errc::rejected, explain_native_lock(variable_.path), {}, false} : conflict);
    });
  }

  VariableClient variable_;
  http::Request request_;
  bool deletes_;
  core::Version version_;
  core::Delivery delivery_;
  Lock::Handler handler_;
  Operation step_;
};

/// A read, and then one blocking query after another.
class VariableWatch : public std::enable_shared_from_this<VariableWatch> {
 public:
  VariableWatch(VariableClient variable, core::Delivery delivery, Lock::Handler handler)
      : variable_{std::move(variable)}, delivery_{delivery}, handler_{std::move(handler)} {}

  void start() {
    step_ = variable_.api->send(http::request_for(http::Method::get, target_of(variable_), delivery_), on_answer());
  }

 private:
  NomadApi::Handler on_answer() {
    return [this](const http::Outcome& outcome) { hear(reply_of(variable_, "read", outcome)); };
  }

  void hear(core::Reply reply) {
    const auto handler = handler_;
    const auto* snapshot = std::get_if<core::Snapshot>(&reply);
    if (snapshot == nullptr) {
      handler(std::move(reply));
      return;
    }
    const core::Version version = snapshot->record ? snapshot->record->version : 0;
    const core::Version index = snapshot->record ? version : snapshot->missing_at;
    if (index < index_) {
      handler(core::Failure{Errc::watch_ended, "the index has fallen, as it does when a snapshot is restored."});
      return;
    }
    // What answers at once with no news is not blocking, and must not be asked in a tight loop.
    const auto now = std::chrono::steady_clock::now();
    const bool hasty = std::exchange(index_, index) == index && now - asked_ < shortest_wait;
    // The news goes first, so that a take-over gets the warm connection.
    const auto alive = weak_from_this();
    if (std::exchange(told_, version) != version) {
      handler(std::move(reply));
    }
    if (!alive.expired()) {
      step_ = after(variable_.api->executor(), hasty ? shortest_wait : std::chrono::seconds{0}, [this] {
        asked_ = std::chrono::steady_clock::now();
        step_ = variable_.api->await_change(target_of(variable_), index_, delivery_, on_answer());
      });
    }
  }

  static constexpr std::chrono::seconds shortest_wait{1};

  VariableClient variable_;
  core::Delivery delivery_;
  Lock::Handler handler_;
  core::Version index_ = 0;
  /// 0 for a missing Variable.
  std::optional<core::Version> told_;
  std::chrono::steady_clock::time_point asked_;
  Operation step_;
};

}  // namespace

Operation VariableClient::read(const core::Delivery& delivery, Lock::Handler handler) const {
  return api->send(request_about(*this, http::Method::get, delivery),
                   [self = *this, handler = std::move(handler)](const http::Outcome& outcome) {
                     handler(reply_of(self, "read", outcome));
                   });
}

Operation VariableClient::write(const core::Record& record, const core::Delivery& delivery,
                                Lock::Handler handler) const {
  // Nomad would store it, and then nobody could read it.
  if (const auto refusal = refusal_of(record.spec)) {
    return answer_soon(api->executor(), std::move(handler), *refusal);
  }
  return start_job<CheckAndSet>(*this, http::Method::put, record, delivery, std::move(handler));
}

Operation VariableClient::erase(const core::Record& record, const core::Delivery& delivery,
                                Lock::Handler handler) const {
  return start_job<CheckAndSet>(*this, http::Method::erase, record, delivery, std::move(handler));
}

Operation VariableClient::watch(const core::Delivery& delivery, Lock::Handler handler) const {
  return start_job<VariableWatch>(*this, delivery, std::move(handler));
}

}  // namespace leasehold::detail
