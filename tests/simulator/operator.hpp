#pragma once

#include "stage.hpp"

namespace simulator {

/// Changes only the Lease's metadata, which is harmless at any time.
void annotate(Stage& stage);

/// As `leasehold step-down` does.
void ask_to_step_down(Stage& stage, const std::string& heir);

/// Edits, empties, replaces, deletes or re-creates the Lease, unless no client could survive that right now.
void tamper(Stage& stage);

}  // namespace simulator
