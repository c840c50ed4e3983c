// A service that counts the requests for each key. Any replica takes a request, and passes it to the key's owner.
// Usage: partitions PORT    serves one line per connection, on loopback

#include <leasehold/background_shards.hpp>
#include <leasehold/kubernetes/store.hpp>

#include "line_server.hpp"

#include <iostream>
#include <map>
#include <mutex>

namespace {

/// Stands for what you keep for each shard, and would load and save as it comes and goes.
class Counts {
 public:
  void open(leasehold::Shard shard) {
    const std::scoped_lock lock{mutex_};
    shards_[shard] = {};
  }

  void close(leasehold::Shard shard) {
    const std::scoped_lock lock{mutex_};
    shards_.erase(shard);
  }

  std::string add(leasehold::Shard shard, const std::string& key) {
    const std::scoped_lock lock{mutex_};
    return "count " + std::to_string(++shards_[shard][key]);
  }

 private:
  std::mutex mutex_;
  std::map<leasehold::Shard, std::map<std::string, int>> shards_;
};

std::string answer(const leasehold::ShardsControl& shards, Counts& counts, const std::string& request) {
  const bool forwarded = request.starts_with('>');
  const auto key = request.substr(forwarded ? 1 : 0);
  const auto shard = shards.shard_for(key);
  if (const auto term = shards.term(shard)) {
    const auto guard = term->keep();  // The shard is not handed over while this lives.
    return guard ? counts.add(shard, key) : "try again";
  }
  // The owner may have changed by now. So pass a request on only once, and let the client try again.
  const auto owner = shards.owner(shard);
  const Socket peer;
  if (forwarded || !owner || owner->identity == shards.status().identity || !peer.connect(owner->value)) {
    return "try again";
  }
  peer.write_line(">" + key);
  return peer.read_line();
}

void serve(const std::string& port) {
  const LineServer server{port};
  Counts counts;
  const leasehold::BackgroundShards shards{
      leasehold::kubernetes_store(),
      "orders",
      {.on_started = [&](leasehold::Shard shard, const leasehold::Term&) { counts.open(shard); },
       .on_stopped = [&](leasehold::Shard shard, leasehold::StopReason) { counts.close(shard); }},
      {.count = 256, .value = port}};
  server.serve_until_signalled([&](const std::string& request) { return answer(shards, counts, request); });
}

}  // namespace

int main(int count, char** words) try {
  if (count != 2) {
    std::cerr << "usage: partitions PORT\n";
    return 2;
  }
  serve(words[1]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
