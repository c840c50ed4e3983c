#pragma once

#include "contest.hpp"
#include "stores/file/lease_files.hpp"

#include <filesystem>

namespace test {

/// Replicas that compete for the Lease "x" in a directory of their own.
class FileContest : public Arena {
 public:
  [[nodiscard]] Words store_flags() const { return {"--backend=file", "--directory", files() / "store"}; }

  /// Runs a command to its end on this store.
  [[nodiscard]] Finished command(const Words& words, const Words& environment = {}) const {
    return run(Words{LEASEHOLD_COMMAND} + words + store_flags(), environment);
  }

  Contender& join(const Words& flags = {}, const Words& environment = {}, const std::string& identity = "") {
    return enter(identity, Words{"--name=x"} + store_flags() + flags, environment);
  }

  Contender& join_through(std::uint16_t /*port*/, const Words& flags, const Words& environment) override {
    return join(flags, environment);
  }

  [[nodiscard]] std::uint16_t server_port() const override { return 0; }

  [[nodiscard]] Json spec() const override {
    const auto record = std::get<0>(leasehold::detail::LeaseFiles{files() / "store"}.read("x")).record;
    return record ? leasehold::detail::parse_json(record->rest)["spec"] : Json{};
  }

  void delete_lease() const override { std::filesystem::remove_all(files() / "store/leases/x"); }
};

}  // namespace test
