#include "recipes/shards/shard_leases.hpp"

#include "recipes/shards/table_codec.hpp"
#include "stores/common/names.hpp"

#include <boost/asio/post.hpp>

#include <utility>

namespace leasehold::detail {
namespace {

std::string checked_group(std::string group) {
  check_lease_name(group);
  if (!is_label_value(group)) {
    throw Error{Errc::invalid_name, "the group's name " + quote(group) + " has over 63 characters. Shorten it."};
  }
  return group;
}

}  // namespace

ShardLeases::ShardLeases(std::shared_ptr<Store> store, std::string group, const ShardOptions& options)
    : store_{std::move(store)},
      group_{checked_group(std::move(group))},
      identity_{options.identity},
      timings_{options.timings},
      ride_out_{RideOutSupport::of(options.ride_out)},
      instance_files_{InstanceFiles::of(options.witness_directory)},
      table_{store_->lock(group_)},
      sessions_{store_->select(core::detail::group_label + ("=" + group_))} {
  // Now is the time for the store to refuse the longer name of a session.
  static_cast<void>(store_->lock(core::detail::session_lease_name(group_, 1)));
}

void ShardLeases::begin(Handlers handlers) {
  handlers_ = std::move(handlers);
  readiness_ = table_->keep_ready();
}

void ShardLeases::end() {
  list_ = {};
  readiness_ = {};
  for (auto& [handle, opened] : std::exchange(opened_, {})) {
    dispose(std::move(opened));
  }
}

void ShardLeases::dispose(std::shared_ptr<Opened> opened) {
  opened->port.clear();
  opened->held_back.reset();
  // The rest goes later, since this may be inside one of its handlers.
  boost::asio::post(table_->get_executor(), [opened = std::move(opened)] {});
}

void ShardLeases::perform(const core::detail::OpenLease& open) {
  using Kind = core::detail::OpenLease::Kind;
  Opened& opened = *(opened_[open.lease] = std::make_shared<Opened>(Opened{table_}));
  if (open.kind == Kind::other_session) {
    opened.lock = store_->lock(open.name);
    opened.alone = store_->directory(open.name);
  } else if (open.kind == Kind::own_session) {
    opened.lock = store_->labelled_lock(open.name, {{core::detail::group_label, group_}});
    if (instance_files_) {
      enter_witness_directory(open, opened);
    }
  }
}

void ShardLeases::enter_witness_directory(const core::detail::OpenLease& open, Opened& opened) {
  const auto on_ready = [this, &opened](std::shared_ptr<InstanceLock> held) {
    if (!opened.held_back) {
      return;  // It has been closed meanwhile.
    }
    if (held) {
      held->outlast_by(timings_.lease_duration);  // Unless the session ends in good order.
    }
    newest_instance_lock_ = opened.instance_lock = std::move(held);
    auto waiting = *std::exchange(opened.held_back, std::nullopt);
    for (auto& request : waiting) {
      perform(std::move(request));
    }
  };
  const auto open_session = [store = store_, group = group_](const std::string& name) {
    return core::detail::session_named(group, name) != 0 ? store->lock(name) : nullptr;
  };
  const core::Duration long_duration = ride_out_ ? ride_out_->long_duration(timings_) : core::Duration{};
  opened.held_back.emplace();
  opened.instance_start =
      instance_files_->enter(*opened.lock, {opened.lock->name(), identity_, open.instance, timings_, long_duration},
                             handlers_.log, on_ready, {group_ + "-", open_session});
}

void ShardLeases::perform(const core::detail::CloseLease& close) {
  auto opened = std::move(opened_.extract(close.lease).mapped());
  if (opened->instance_lock) {
    opened->instance_lock->outlast_by(close.keep_lock_for);
  }
  dispose(std::move(opened));
}

void ShardLeases::perform(core::detail::OnLease on) {
  Opened& opened = *opened_.at(on.lease);
  if (opened.held_back) {
    opened.held_back->push_back(std::move(on));
    return;
  }
  const auto on_reply = [this, lease = on.lease](core::RequestId id, core::Reply reply) {
    handlers_.on_reply(lease, id, std::move(reply));
  };
  if (const auto* follow = std::get_if<core::Watch>(&on.action); follow != nullptr && opened.alone) {
    opened.port.keep(follow->id, watch(*opened.alone, follow->delivery, opened.port.following(follow->id, on_reply)));
  } else {
    opened.port.perform(*opened.lock, on.action, on_reply);
  }
}

// Kubernetes' Locks trade more than a few watches for one on the whole namespace, which would bring every member every
// renewal. A Directory's watch stays its own.
Operation ShardLeases::watch(Directory& alone, const core::Delivery& delivery, Lock::Handler handler) {
  return alone.watch(delivery,
                     [handler = std::move(handler), sighted = std::make_shared<bool>()](core::DirectoryEvent event) {
                       if (auto* sighting = std::get_if<core::Sighting>(&event)) {
                         *sighted = true;
                         handler(std::move(sighting->snapshot));
                       } else if (auto* failure = std::get_if<core::Failure>(&event)) {
                         handler(std::move(*failure));
                       } else if (!*sighted) {
                         handler(core::Snapshot{});
                       }
                     });
}

void ShardLeases::perform(const core::detail::ListSessions& list) {
  list_ = sessions_->list(list.delivery, [this, id = list.id](const core::Listing& listing) {
    const Operation answered = std::move(list_);
    handlers_.on_listed(id, listing);
  });
}

}  // namespace leasehold::detail
