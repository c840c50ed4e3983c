#pragma once

#include "background/background.hpp"

#include <functional>
#include <memory>
#include <utility>

namespace leasehold::detail {

/// Callbacks for the election's thread, which only pass each call on to the callbacks' own. `driver` finds the election
/// that they are given to.
inline Callbacks relayed(Background& background, const std::function<ElectionDriver&()>& driver, Callbacks callbacks) {
  const auto given = std::make_shared<const Callbacks>(std::move(callbacks));
  // Only the callbacks' thread touches it. A term that was over before its turn came is not told of at all.
  const auto told_started = std::make_shared<bool>(false);
  Callbacks relays;
  relays.on_started_leading = [&background, driver, given, told_started](const Term& term) {
    if (!given->on_started_leading) {
      background.dispatch({});
      return;
    }
    driver().note_start_waiting(true);
    const auto tell = [driver, given, told_started, term] {
      driver().note_start_waiting(false);
      *told_started = term.valid();
      if (*told_started) {
        given->on_started_leading(term);
      }
    };
    background.dispatch({tell, driver().hold_term()});
  };
  if (given->on_stopped_leading) {
    relays.on_stopped_leading = [&background, driver, given, told_started](StopReason reason) {
      const auto tell = [given, told_started, reason] {
        if (std::exchange(*told_started, false) || !given->on_started_leading) {
          given->on_stopped_leading(reason);
        }
      };
      background.dispatch({tell, driver().hold_term(), Driver::Aftermath::leave_to_expire});
    };
  }
  if (given->on_new_leader) {
    relays.on_new_leader = [&background, given](const std::string& leader) {
      background.dispatch({[given, leader] { given->on_new_leader(leader); }});
    };
  }
  return relays;
}

}  // namespace leasehold::detail
