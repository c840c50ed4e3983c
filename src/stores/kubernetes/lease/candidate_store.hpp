#pragma once

#include <leasehold/kubernetes/lease_directory.hpp>

#include "stores/kubernetes/rest/object_client.hpp"

#include <memory>

namespace leasehold::detail {

/// `candidate` is valid, and has its names and both versions.
std::unique_ptr<CandidateStore> make_candidate_store(ObjectClient lease, LeaseCandidate candidate);

/// Those who stand for the Lease that `leases` names, or if it names none, for any.
Operation list_candidates(const ObjectClient& leases, const core::Delivery& delivery,
                          LeaseDirectory::CandidatesHandler handler);

}  // namespace leasehold::detail
