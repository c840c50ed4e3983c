#include "stores/memory/memory_leases.hpp"

#include "stores/common/names.hpp"
#include "stores/common/record_rules.hpp"

#include <utility>

namespace leasehold::testing::detail {
namespace {

using leasehold::detail::invalid_lease;

std::optional<core::Failure> fault_in(const core::Spec& spec) {
  if (spec.strategy && *spec.strategy != "OldestEmulationVersion" &&
      !leasehold::detail::is_qualified_name(*spec.strategy)) {
    return invalid_lease("strategy must be OldestEmulationVersion, or a name like example.com/x");
  }
  if (!spec.preferred_holder.value_or("").empty() && !spec.strategy) {
    return invalid_lease("preferredHolder needs a strategy");
  }
  return leasehold::detail::refusal_of(spec);
}

}  // namespace

core::Snapshot MemoryLeases::read(const std::string& name) const {
  const std::scoped_lock lock{mutex_};
  const auto found = entries_.find(name);
  return {found == entries_.end() ? std::nullopt : found->second.record, version_};
}

core::Reply MemoryLeases::compare_and_swap(const std::string& name, core::Record record, std::size_t link) {
  const std::scoped_lock lock{mutex_};
  Entry& entry = entries_[name];
  const core::Record missing;
  const core::Record& current = entry.record ? *entry.record : missing;
  if (record.uid != current.uid || record.version != current.version) {
    return core::Failure{Errc::conflict, "the Lease has changed since it was read"};
  }
  if (record.spec != current.spec) {
    entry.author = link;
  }
  return store(entry, std::move(record));
}

std::optional<std::size_t> MemoryLeases::author(const std::string& name) const {
  const std::scoped_lock lock{mutex_};
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::nullopt : found->second.author;
}

core::Reply MemoryLeases::overwrite(const std::string& name, core::Record record) {
  const std::scoped_lock lock{mutex_};
  return store(entries_[name], std::move(record));
}

void MemoryLeases::erase(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  if (Entry& entry = entries_[name]; entry.record) {
    entry.record.reset();
    ++version_;
    publish(entry);
  }
}

std::uint64_t MemoryLeases::watch(const std::string& name, Watcher watcher) {
  const std::scoped_lock lock{mutex_};
  Entry& entry = entries_[name];
  watcher({entry.record, version_});
  entry.watchers.emplace(++last_watch_, std::move(watcher));
  return last_watch_;
}

void MemoryLeases::unwatch(const std::string& name, std::uint64_t id) {
  const std::scoped_lock lock{mutex_};
  entries_[name].watchers.erase(id);
}

core::Reply MemoryLeases::store(Entry& entry, core::Record record) {
  if (const auto fault = fault_in(record.spec)) {
    return *fault;
  }
  record.uid = entry.record ? entry.record->uid : "memory-" + std::to_string(version_);
  record.version = entry.record ? entry.record->version : 0;
  // As on the real server, a write that changes nothing gets no new version.
  if (entry.record != record) {
    record.version = ++version_;
    entry.record = std::move(record);
    publish(entry);
  }
  return core::Snapshot{entry.record};
}

void MemoryLeases::publish(const Entry& entry) const {
  for (const auto& [id, watcher] : entry.watchers) {
    watcher({entry.record, version_, true});
  }
}

}  // namespace leasehold::testing::detail
