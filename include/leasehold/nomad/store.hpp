#pragma once

#include <leasehold/detail/export.hpp>
#include <leasehold/nomad/config.hpp>
#include <leasehold/nomad/variable.hpp>
#include <leasehold/store_source.hpp>

namespace leasehold {

/// The Variables under one prefix.
[[nodiscard]] LEASEHOLD_API StoreSource nomad_store(nomad::Config config = nomad::load_config(),
                                                    nomad::VariableOptions options = {});

}  // namespace leasehold
