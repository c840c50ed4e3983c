#include "server.hpp"

namespace simulator {
namespace {

/// Each restore shifts later versions by one within this stride, so that none is ever used twice: a version that
/// means two things defeats any compare-and-swap.
constexpr core::Version stride = 16;

}  // namespace

bool Server::would_accept(const core::Record& record) const {
  const auto& current = this->record();
  return current ? current->uid == record.uid && current->version == record.version : record.version == 0;
}

core::Reply Server::compare_and_swap(const Process& writer, core::Record record) {
  if (!would_accept(record)) {
    return core::Failure{leasehold::Errc::conflict};
  }
  const auto& current = this->record();
  if (current != record) {
    const bool renews = !current || current->spec != record.spec;
    commit(std::move(record), writer.name());
    if (renews) {
      last_write_ = {&writer, world_.now(), this->record().value_or(core::Record{})};
    }
  }
  return get();
}

void Server::overwrite(std::optional<core::Record> record, std::string_view who) {
  if (record != this->record()) {
    commit(std::move(record), who);
  }
}

void Server::restore(std::size_t index) {
  history_.push_back(history_.at(index));
  version_ = history_.back().missing_at / stride * stride + ++restores_ % stride;
  last_write_ = {};
  world_.note(name_, [&] { return "restored to " + describe(record()); });
}

void Server::commit(std::optional<core::Record> record, std::string_view who) {
  created_at_ = this->record() ? created_at_ : world_.now();
  version_ += stride;
  if (record) {
    record->version = version_;
    record->uid = this->record() && !record->uid.empty() ? record->uid : "u" + std::to_string(++created_);
  }
  world_.note(name_, [&] { return "stores " + describe(record) + " from " + std::string{who}; });
  history_.push_back({std::move(record), version_, true});
  const core::Snapshot snapshot = history_.back();
  for (const auto& listener : listeners_) {
    listener(snapshot);
  }
}

}  // namespace simulator
