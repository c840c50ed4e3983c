#include "peer_network.hpp"

#include <algorithm>

namespace simulator {

class PeerNetwork::Port::Way final : public PeerLink::Channel {
 public:
  Way(Port& port, const Ends& ends) : port_{port}, ends_{ends} {}
  Way(const Way&) = delete;
  Way& operator=(const Way&) = delete;
  ~Way() override { port_.keys_.erase(ends_); }

  void send(const std::string& address, const PeerMessage& message) override {
    port_.network_.send(port_, address, message);
  }

 private:
  Port& port_;
  Ends ends_;
};

PeerNetwork::Port::Port(PeerNetwork& network, Machine& machine, std::function<Process&()> process, Receiver receiver)
    : network_{network}, machine_{machine}, process_{std::move(process)}, receiver_{std::move(receiver)} {
  const std::string number = std::to_string(network.ports_.size());
  contact_ = {"port" + number, "key" + number, machine.host};
  network.ports_[contact_.address] = this;
}

std::unique_ptr<PeerLink::Channel> PeerNetwork::Port::open(const Ends& ends, const std::string& key) {
  require(keys_.emplace(ends, key).second, "a channel is opened twice");
  return std::make_unique<Way>(*this, ends);
}

PeerNetwork::PeerNetwork(World& world, const MessageFaults& message_faults) : world_{world}, faults_{message_faults} {
  // As often as not, the paths between replicas are sound while those to the store are not, or the other way round.
  if (faults_.calm_at > Time{} && world.percent(50)) {
    faults_.loss = world.percent(50) ? world.below(40) : 0;
    faults_.delay = world.percent(50) ? world.below(40) : 0;
  }
}

void PeerNetwork::cut(const Machine& from, const Machine& to, Time until) {
  world_.note(from.name, [&] { return "cannot reach " + to.name + " until " + std::to_string(until / 1ms) + "ms"; });
  Time& cut_until = cuts_[{&from, &to}];
  cut_until = std::max(cut_until, until);
}

void PeerNetwork::trouble(const Machine& machine, const std::vector<Machine>& all, Time until) {
  const auto ways = 1 + world_.below(3);
  const std::size_t share = world_.percent(50) ? 100 : 50;
  world_.inject(ways == 3 ? Case::peers_cut : Case::peers_cut_one_way, machine.name);
  for (const Machine& other : all) {
    const bool is_hit = &other != &machine && world_.percent(share);
    if (is_hit && ways != 1) {
      cut(machine, other, until);
    }
    if (is_hit && ways != 2) {
      cut(other, machine, until);
    }
  }
}

void PeerNetwork::send(const Port& from, const std::string& address, PeerMessage message) {
  Port& to = *ports_.at(address);
  const bool troubled = world_.now() < faults_.calm_at;
  if (world_.now() < cuts_[{&from.machine_, &to.machine_}] || (troubled && world_.percent(faults_.loss))) {
    return;
  }
  if (message.kind == PeerMessage::Kind::goodbye) {
    world_.reach(Case::goodbye);
    // The holder then leads on without this deputy's promises, which is safe only if that never releases.
    if (troubled && world_.percent(30)) {
      const Time until = std::min(faults_.calm_at - Time{1}, world_.now() + 2 * faults_.longest_delay);
      cut(to.machine_, from.machine_, until);
      to.machine_.link = {Link::Trouble::refusing, until};
    }
  }
  message.sender = from.contact_.address;
  const auto deliver = [&from, &to, message] {
    if (const auto key = to.keys_.find(ends_of(message)); key != to.keys_.end() && key->second == from.contact_.key) {
      to.receiver_(message);
    }
  };
  const Time arrival = world_.now() + world_.between(faults_.longest_latency / 8, faults_.longest_latency);
  if (troubled && world_.percent(faults_.delay)) {
    const Time longest = faults_.longest_delay / (std::int64_t{1} << world_.below(6));
    to.process_().at(arrival + world_.between({}, std::min(longest, faults_.calm_at - world_.now())), deliver);
    if (world_.percent(50)) {
      return;
    }
    world_.reach(Case::datagram_replayed);
  }
  to.process_().at(arrival, deliver);
}

}  // namespace simulator
