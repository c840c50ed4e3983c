#pragma once

// Ending leaders, and timing their successors.

#include "bare.hpp"
#include "scheduler.hpp"

#include <csignal>
#include <future>
#include <list>
#include <random>
#include <thread>

namespace bench {

using test::Process;
using test::steady_time;
using test::Words;
using test::operator+;

/// A program that competes for leadership.
struct Racer {
  Words command;
  Words environment;
  std::function<bool(const Process&)> follows;
  /// When it began to lead, by its own account.
  std::function<std::optional<Clock::time_point>(const Process&)> led;
  /// The longest random pause before a leader is ended, which must cover a period of polling.
  std::chrono::milliseconds spread;
  /// How long after a follower has started it is ready to take over.
  std::chrono::milliseconds settling{};
};

inline Racer leasehold_racer(const Words& command, const Words& environment = {}) {
  return {command, environment, [](const Process& process) { return !moments_of(process, "new_leader").empty(); },
          [](const Process& process) {
            const auto starts = moments_of(process, "started_leading");
            return starts.empty() ? std::nullopt : std::optional{starts.front()};
          },
          200ms};
}

inline Racer scheduler_racer(const Tenant& tenant, const std::string& name, const Words& flags) {
  return {test::scheduler_command(tenant.contest.kubeconfig(), tenant.contest.name(), name) + flags,
          {"TZ=UTC"},
          [](const Process& process) { return test::scheduler_logged(process, "attempting to acquire").has_value(); },
          [](const Process& process) { return test::scheduler_logged(process, "successfully acquired"); },
          3s};
}

/// Ends the leader `rounds` times. Each sample counts from the signal, or from `origin` if that is given.
inline Samples race(const Racer& racer, std::size_t followers, int signal, int rounds,
                    const std::function<Clock::time_point()>& origin = {}) {
  std::mt19937 random{static_cast<unsigned>(std::hash<std::string>{}(test::Json(racer.command).dump()))};
  std::list<Process> field;
  const auto find_leader = [&] {
    return std::ranges::find_if(field, [&](const Process& each) { return racer.led(each).has_value(); });
  };
  field.emplace_back(racer.command, racer.environment);
  await([&] { return find_leader() != field.end(); }, "nobody leads");
  Samples samples;
  while (std::ssize(samples) < rounds) {
    while (field.size() <= followers) {
      field.emplace_back(racer.command, racer.environment);
    }
    await([&] { return std::ranges::all_of(field, racer.follows); }, "a follower does not start");
    const auto leader = find_leader();
    // A follower times a Lease from its own first look, until it has seen a renewal.
    std::this_thread::sleep_for(origin ? 2500ms : racer.settling);
    std::this_thread::sleep_for(racer.spread * (random() % 1000) / 1000);
    auto began = Clock::now();
    leader->signal(signal);
    std::this_thread::sleep_for(300ms);
    began = origin ? origin() : began;
    std::this_thread::sleep_until(began + 300ms);
    signal == SIGSTOP ? leader->stop(SIGKILL) : leader->wait();
    field.erase(leader);
    await([&] { return find_leader() != field.end(); }, "nobody takes over");
    samples.push_back(milliseconds(*racer.led(*find_leader()) - began));
  }
  return samples;
}

/// What takes seconds can be measured side by side, each on a Lease of its own.
class Lanes {
 public:
  void add(const Racer& racer, int signal, int rounds, const std::function<Clock::time_point()>& origin = {}) {
    lanes_.push_back(std::async(std::launch::async, race, racer, 1U, signal, rounds, origin));
  }

  Samples samples() {
    Samples all;
    for (auto& lane : lanes_) {
      std::ranges::copy(lane.get(), std::back_inserter(all));
    }
    return all;
  }

 private:
  std::vector<std::future<Samples>> lanes_;
};

inline void compare(const std::string& measure, const Samples& ours, const std::string& other, const Samples& theirs,
                    double aim) {
  const bool quicker = aim > 10;
  const double ratio = quicker ? median(theirs) / median(ours) : median(ours) / median(theirs);
  const auto times = [&](double value) { return figure(value) + (quicker ? " times less" : " times"); };
  row({measure, summary(ours), other + ": " + summary(theirs), times(ratio),
       times(aim) + ": " + verdict(quicker ? ratio >= aim : ratio <= aim)});
}

/// From the start of a process until it leads, when the last one was ended by `signal`.
inline Samples restarts(const Racer& racer, int signal, int rounds) {
  Samples samples;
  while (std::ssize(samples) <= rounds) {
    const auto began = Clock::now();
    Process replica{racer.command, racer.environment};
    std::this_thread::sleep_for(200ms);
    await([&] { return racer.led(replica).has_value(); }, "a restarted replica does not lead");
    samples.push_back(milliseconds(*racer.led(replica) - began));
    replica.stop(signal);
  }
  samples.erase(samples.begin());
  return samples;
}

}  // namespace bench
