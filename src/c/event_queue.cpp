#include "c/event_queue.hpp"

#include <sys/eventfd.h>

#include <utility>

namespace leasehold::c {

Event::Event(News news) : leasehold_event{}, news_{std::move(news)} {
  type = news_.type;
  index = news_.index;
  token = news_.token;
  reason = news_.reason.c_str();
  identity = news_.leader.identity.c_str();
  value = news_.leader.value.c_str();
  level = news_.level.c_str();
  message = news_.message.c_str();
  error = news_.error ? &*news_.error : nullptr;
}

EventQueue::EventQueue()
    : descriptor_{detail::opened(detail::above_standard_streams(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
                                 "make a descriptor for events")} {}

void EventQueue::started(std::uint32_t index, const Term& term, Work work, GiveUp give_up) {
  // The driver signals stops in its turns, and this is one of them, so none can come in between.
  auto on_stop = std::make_unique<std::stop_callback<std::function<void()>>>(term.stop_token(), [this, index, term] {
    const std::scoped_lock lock{mutex_};
    if (const auto found = spells_.find(index); found != spells_.end() && found->second.term == term) {
      begin_stop(index, found->second);
    }
  });
  decltype(spells_)::node_type previous;
  const std::scoped_lock lock{mutex_};
  previous = spells_.extract(index);
  if (previous) {
    begin_stop(index, previous.mapped());
  }
  spells_.emplace(index, Spell{term, Phase::unread, std::move(work), std::move(give_up),
                               push({LEASEHOLD_STARTED, index, term.token()}), std::move(on_stop)});
}

void EventQueue::stopped(std::uint32_t index, StopReason reason) {
  decltype(spells_)::node_type ended;
  const std::scoped_lock lock{mutex_};
  ended = spells_.extract(index);
  if (ended) {
    begin_stop(index, ended.mapped());
    if (ended.mapped().phase == Phase::stopping) {
      push({LEASEHOLD_STOPPED, index, ended.mapped().term.token(), std::string{to_string(reason)}});
    }
  }
}

void EventQueue::leader_is(std::uint32_t index, const Leader& leader) {
  const std::scoped_lock lock{mutex_};
  if (const auto outdated = leaders_.extract(index)) {
    waiting_.erase(outdated.mapped());
  }
  leaders_.emplace(index, push({.type = LEASEHOLD_LEADER, .index = index, .leader = leader}));
}

void EventQueue::log(const LogEntry& entry) {
  const std::scoped_lock lock{mutex_};
  if (log_entries_ == most_log_entries) {
    ++lost_log_entries_;
  } else {
    push({.type = LEASEHOLD_LOG, .level = std::string{to_string(entry.level)}, .message = to_string(entry)});
    ++log_entries_;
  }
}

void EventQueue::finished(News last) {
  const std::scoped_lock lock{mutex_};
  last_ = std::move(last);
  set_readable(true);
}

std::unique_ptr<Event> EventQueue::take() {
  const std::scoped_lock lock{mutex_};
  unanswered_calls_ = 0;
  std::unique_ptr<Event> event;
  while (!event && !waiting_.empty()) {
    event = take_first();
  }
  set_readable(!waiting_.empty() || last_);
  return !event && last_ ? std::make_unique<Event>(*last_) : std::move(event);
}

unsigned EventQueue::call_reader() {
  const std::scoped_lock lock{mutex_};
  set_readable(true);
  return ++unanswered_calls_;
}

std::vector<Term> EventQueue::drop_unread_terms() {
  const std::scoped_lock lock{mutex_};
  std::vector<Term> others;
  for (auto& [index, spell] : spells_) {
    spell.phase == Phase::unread ? drop(spell) : others.push_back(spell.term);
  }
  return others;
}

EventQueue::Waiting::iterator EventQueue::push(News news) {
  set_readable(true);
  return waiting_.insert(waiting_.end(), std::move(news));
}

void EventQueue::set_readable(bool readable) {
  if (eventfd_t count = 1; std::exchange(readable_, readable) != readable) {
    readable ? ::eventfd_write(descriptor(), count) : ::eventfd_read(descriptor(), &count);
  }
}

void EventQueue::begin_stop(std::uint32_t index, Spell& spell) {
  if (spell.phase == Phase::unread) {
    drop(spell);
  } else if (spell.phase == Phase::running) {
    spell.phase = Phase::stopping;
    push({LEASEHOLD_STOPPING, index, spell.term.token()});
  }
}

void EventQueue::drop(Spell& spell) {
  spell.phase = Phase::dropped;
  const Work abandoned = std::move(spell.work);
  waiting_.erase(spell.start);
}

std::unique_ptr<Event> EventQueue::take_start(std::uint32_t index) {
  Spell& spell = spells_.at(index);
  spell.work.guard = spell.term.keep();
  if (!spell.work.guard) {
    drop(spell);
    return nullptr;
  }
  auto event = std::make_unique<Event>(*spell.start);
  event->tick = spell.work.run ? spell.work.run->tick().time_since_epoch().count() : 0;
  event->term = new leasehold_term{spell.term, std::move(spell.work), std::move(spell.give_up)};
  spell.phase = Phase::running;
  waiting_.erase(spell.start);
  return event;
}

std::unique_ptr<Event> EventQueue::take_first() {
  if (waiting_.front().type == LEASEHOLD_STARTED) {
    return take_start(waiting_.front().index);
  }
  auto event = std::make_unique<Event>(waiting_.front());
  waiting_.pop_front();
  if (event->type == LEASEHOLD_LEADER) {
    leaders_.erase(event->index);
  } else if (event->type == LEASEHOLD_LOG && --log_entries_ == 0 && lost_log_entries_ > 0) {
    const auto count = std::to_string(std::exchange(lost_log_entries_, 0));
    push({.type = LEASEHOLD_LOG, .level = "warning", .message = count + " log entries were dropped, unread"});
    ++log_entries_;
  }
  return event;
}

}  // namespace leasehold::c
