#include "stores/memory/memory_leases.hpp"

#include "stores/common/record_rules.hpp"

#include <utility>

namespace leasehold::testing::detail {
namespace {

std::optional<core::Failure> conflict_between(const core::Record& expected, const core::Record& current) {
  if (expected.uid != current.uid || expected.version != current.version) {
    return core::Failure{Errc::conflict, "the Lease has changed since it was read"};
  }
  return std::nullopt;
}

}  // namespace

core::Snapshot MemoryLeases::read(const std::string& name) const {
  const std::scoped_lock lock{mutex_};
  const auto found = entries_.find(name);
  return {found == entries_.end() ? std::nullopt : found->second.record, version_};
}

std::vector<core::Sighting> MemoryLeases::list() const {
  const std::scoped_lock lock{mutex_};
  std::vector<core::Sighting> leases;
  for (const auto& [name, entry] : entries_) {
    if (entry.record) {
      leases.push_back({name, {entry.record, version_}});
    }
  }
  return leases;
}

core::Reply MemoryLeases::compare_and_swap(const std::string& name, core::Record record, std::size_t link) {
  const std::scoped_lock lock{mutex_};
  Entry& entry = entries_[name];
  const core::Record missing;
  const core::Record& current = entry.record ? *entry.record : missing;
  if (const auto conflict = conflict_between(record, current)) {
    return *conflict;
  }
  if (record.spec != current.spec) {
    entry.author = link;
  }
  return store(name, std::move(record));
}

std::optional<std::size_t> MemoryLeases::author(const std::string& name) const {
  const std::scoped_lock lock{mutex_};
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::nullopt : found->second.author;
}

core::Reply MemoryLeases::overwrite(const std::string& name, core::Record record) {
  const std::scoped_lock lock{mutex_};
  return store(name, std::move(record));
}

core::Reply MemoryLeases::erase(const std::string& name, const std::optional<core::Record>& expected) {
  const std::scoped_lock lock{mutex_};
  if (Entry& entry = entries_[name]; entry.record) {
    if (const auto conflict = expected ? conflict_between(*expected, *entry.record) : std::nullopt) {
      return *conflict;
    }
    entry.record.reset();
    ++version_;
    publish(name);
  }
  return core::Snapshot{.missing_at = version_};
}

std::uint64_t MemoryLeases::watch(const std::string& name, Watcher watcher) {
  const std::scoped_lock lock{mutex_};
  if (name.empty()) {
    for (const auto& [each, entry] : entries_) {
      if (entry.record) {
        watcher(core::Sighting{each, {entry.record, version_}});
      }
    }
  } else {
    watcher(core::Sighting{name, {entries_[name].record, version_}});
  }
  watcher(core::Listed{});
  watchers_[name].emplace(++last_watch_, std::move(watcher));
  return last_watch_;
}

void MemoryLeases::unwatch(const std::string& name, std::uint64_t id) {
  const std::scoped_lock lock{mutex_};
  watchers_[name].erase(id);
}

core::Reply MemoryLeases::store(const std::string& name, core::Record record) {
  if (const auto refusal = leasehold::detail::refusal_of(record.spec)) {
    return *refusal;
  }
  Entry& entry = entries_[name];
  record.uid = entry.record ? entry.record->uid : "memory-" + std::to_string(version_);
  record.version = entry.record ? entry.record->version : 0;
  // As on the real server, a write that changes nothing gets no new version.
  if (entry.record != record) {
    record.version = ++version_;
    entry.record = std::move(record);
    publish(name);
  }
  return core::Snapshot{entry.record};
}

void MemoryLeases::publish(const std::string& name) {
  for (const auto& followed : {name, std::string{}}) {
    for (const auto& [id, watcher] : watchers_[followed]) {
      watcher(core::Sighting{name, {entries_[name].record, version_, true}});
    }
  }
}

}  // namespace leasehold::testing::detail
