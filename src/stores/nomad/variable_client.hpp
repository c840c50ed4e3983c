#pragma once

#include <leasehold/lock.hpp>

#include "stores/nomad/api.hpp"

#include <cstdint>
#include <memory>
#include <string>

namespace leasehold::detail {

/// Requests about one Variable, with the contract of Lock. Its operations may outlive it.
struct VariableClient {
  std::shared_ptr<NomadApi> api;
  std::string path;
  std::uint64_t sender = http::new_sender();

  [[nodiscard]] Operation read(const core::Delivery& delivery, Lock::Handler handler) const;
  [[nodiscard]] Operation write(const core::Record& record, const core::Delivery& delivery,
                                Lock::Handler handler) const;
  [[nodiscard]] Operation erase(const core::Record& record, const core::Delivery& delivery,
                                Lock::Handler handler) const;
  [[nodiscard]] Operation watch(const core::Delivery& delivery, Lock::Handler handler) const;
};

}  // namespace leasehold::detail
