// Rule 34.

#include "cli/sidecar/sidecar_machine.hpp"
#include "recipe_run.hpp"

#include <algorithm>

namespace simulator {
namespace {

using core::detail::SidecarMachine;
using Input = RecipeElector::Input;
using Output = SidecarMachine::Output;

constexpr Time lease = RecipeRun::timings.lease_duration;

/// The program beside a sidecar. It outlives that, and is not paused with it.
struct Client {
  struct Line {
    Output kind;
    std::uint64_t token;
    /// In true time.
    Time until;
    Time sent;
  };

  std::deque<Line> unread{};
  std::uint64_t token = 0;
  std::uint64_t previous_token = 0;
  Time works_until{};
  Time reads_from{};
  bool alive = true;
};

class SidecarProcess final : public Process {
 public:
  SidecarProcess(RecipeRun& run, Machine& machine, std::deque<Client>& clients, bool release_on_close)
      : Process{run.world, machine},
        clients_{clients},
        release_on_close_{release_on_close},
        elector_{run.world, *this, run.leases.front(), {std::bind_front(&SidecarProcess::on_action, this)}} {}

  void start() override {
    elector_.post(Input::withdraw);
    connect();
    for (auto count = world().below(6); count > 0; --count) {
      if (const Time when = world().now() + world().between({}, 4 * lease); when < RecipeRun::calm_at) {
        world().at(when, [this] { misbehave(); });
      }
    }
  }

  void stop() override { elector_.post(Input::stop); }

  void step_down(const std::string& /*heir*/) override {
    at(world().now(), [this] { carry_out(sidecar_.step_down_requested()); });
  }

  [[nodiscard]] bool leads() const override { return client_->alive && client_->works_until > world().now(); }

  /// What it has started runs on to its deadline, unless the user has vouched that it cannot.
  void kill_client() {
    world().note(name(), [] { return "loses its client"; });
    *client_ = {.works_until = release_on_close_ ? Time{} : client_->works_until, .alive = false};
    at(world().now(), [this] { carry_out(sidecar_.disconnected()); });
  }

  void let_client_exit() {
    client_->works_until = {};
    say_drained(*client_, client_->token);
    kill_client();
  }

  void stall_client(Time until) {
    world().note(name(), [] { return "has a client that stops reading"; });
    client_->reads_from = until;
    world().at(until, [this, &client = *client_] { read(client); });
  }

 private:
  // The client

  void connect() {
    client_ = &clients_.emplace_back();
    at(world().now(), [this, client = client_] {
      peer_ = client;
      carry_out(sidecar_.connected());
    });
  }

  void misbehave() {
    if (world().percent(30)) {
      say_drained(*client_, client_->previous_token);
    } else if (world().percent(50)) {
      stall_client(std::min(RecipeRun::calm_at, world().now() + world().between({}, 3 * lease)));
    } else {
      const auto token = client_->token;
      world().percent(30) ? let_client_exit() : kill_client();
      connect();
      if (world().percent(50)) {
        say_drained(*client_, token);
      }
    }
  }

  void read(Client& client) {
    while (world().now() >= client.reads_from && !client.unread.empty()) {
      const Client::Line line = client.unread.front();
      client.unread.pop_front();
      if (line.kind == Output::send_started) {
        client.previous_token = std::exchange(client.token, line.token);
      }
      if (line.token != client.token) {
        continue;
      }
      if (line.kind == Output::send_started || line.kind == Output::send_extended) {
        client.works_until = line.until;
        require(
            std::ranges::count_if(clients_, [&](const Client& each) { return each.works_until > world().now(); }) < 2,
            "a client works beside its successor");
      } else {
        finish_work(client);
      }
    }
  }

  void finish_work(Client& client) {
    const Time longest = world().now() > RecipeRun::calm_at ? Time{} : world().percent(20) ? 2 * lease : 1s;
    world().at(world().now() + world().between({}, longest), [this, &client, token = client.token] {
      if (client.token == token) {
        client.previous_token = std::exchange(client.token, 0);
        client.works_until = {};
        say_drained(client, token);
      }
    });
  }

  void say_drained(const Client& client, std::uint64_t token) {
    at(world().now(), [this, &client, token] {
      if (&client == peer_) {
        carry_out(sidecar_.drained(token));
      }
    });
  }

  // The sidecar

  void on_action(const core::Action& action) {
    if (const auto* start = std::get_if<core::StartTerm>(&action)) {
      carry_out(sidecar_.term_started(start->token));
    } else if (std::holds_alternative<core::ExtendTerm>(action)) {
      carry_out(sidecar_.term_extended());
      carry_out(sidecar_.line_unread_for(peer_->unread.empty() ? Time{} : world().now() - peer_->unread.front().sent));
    } else if (std::holds_alternative<core::Drain>(action)) {
      carry_out(sidecar_.drain_began());
    } else if (std::holds_alternative<core::EndTerm>(action)) {
      carry_out(sidecar_.term_ended());
    } else if (std::holds_alternative<core::Finish>(action)) {
      exit();
    }
  }

  void carry_out(const SidecarMachine::Outputs& outputs) {
    for (const Output output : outputs) {
      switch (output) {
        case Output::rejoin: elector_.post(Input::rejoin); break;
        case Output::withdraw: elector_.post(Input::withdraw); break;
        case Output::step_down: elector_.post(Input::step_down); break;
        case Output::take_guard:
          world().reach(Case::client_given_term);
          elector_.take_guard();
          break;
        case Output::drop_guard: elector_.drop_guard(); break;
        case Output::stop_renewing:
          world().reach(Case::client_stopped_reading);
          elector_.post(Input::expire_watchdog);
          break;
        case Output::await_deadline:
          world().reach(Case::client_left_work);
          at(std::max(world().now(), last_deadline_), [this] { carry_out(sidecar_.deadline_passed()); });
          break;
        default: send(output);
      }
    }
  }

  void send(Output kind) {
    const Time until = elector_.leads() ? true_time(elector_.deadline()) : Time{};
    if (kind == Output::send_started || kind == Output::send_extended) {
      last_deadline_ = until;
    }
    if (peer_->alive) {
      peer_->unread.push_back({kind, sidecar_.token(), until, world().now()});
      world().at(world().now() + 1ms, [this, &client = *peer_] { read(client); });
    }
  }

  std::deque<Client>& clients_;
  bool release_on_close_;
  Time last_deadline_{};
  /// The newest client, and the one that the sidecar knows of.
  Client* client_ = nullptr;
  Client* peer_ = nullptr;
  SidecarMachine sidecar_{lease, release_on_close_};
  RecipeElector elector_;
};

SidecarProcess& expect_leader(const RecipeRun& run, std::string_view otherwise) {
  const auto all = run.running<SidecarProcess>();
  const auto leader = std::ranges::find_if(all, &SidecarProcess::leads);
  require(leader != all.end(), otherwise);
  return **leader;
}

}  // namespace

void play_sidecar(World& world) {
  std::deque<Client> clients;
  const bool release_on_close = world.percent(30);
  RecipeRun run{world, 1, 4, [&](Machine& machine) {
                  return std::make_unique<SidecarProcess>(run, machine, clients, release_on_close);
                }};
  run.play_faults();
  run.run_for(3 * lease);
  run.revive_all();
  run.run_for(2 * lease);
  expect_leader(run, "no client works, though the faults have ended").let_client_exit();
  run.run_for(RecipeRun::promptly);
  expect_leader(run, "a client that has drained is not replaced at once").kill_client();
  run.run_for(RecipeRun::promptly + (release_on_close ? Time{} : RecipeRun::timings.renew_deadline));
  expect_leader(run, "a dead client is not replaced in time").stall_client(world.now() + 10 * lease);
  run.run_for(3 * lease);
  expect_leader(run, "a client that never reads keeps the Lease");
}

}  // namespace simulator
