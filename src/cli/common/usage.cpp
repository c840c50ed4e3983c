#include "common/usage.hpp"

#include <leasehold/features.hpp>
#include <leasehold/kubernetes/lease_directory.hpp>
#include <leasehold/kubernetes/lease_lock.hpp>

#if LEASEHOLD_HAS_NOMAD
#include <leasehold/nomad/variable_lock.hpp>
#endif

#include <boost/algorithm/string/replace.hpp>

namespace leasehold::cli {

void check_name([[maybe_unused]] const CommonFlags& common, std::string_view name) {
#if LEASEHOLD_HAS_NOMAD
  if (common.backend == Backend::nomad) {
    nomad::VariableLock::validate_name(name);
    return;
  }
#endif
  LeaseLock::validate_name(name);
}

void check_choice(const CommonFlags& common, const Choice& choice) {
  LeaseDirectory::validate_labels(choice.selector);
  if (!choice.name.empty()) {
    check_name(common, choice.name);
  }
}

void refuse_outside_kubernetes(const CommonFlags& common, bool used, const std::string& what) {
  if (used && common.backend != Backend::kubernetes) {
    throw Error{Errc::invalid_options, what + " is only for Kubernetes. Leave it out, or leave out --backend " +
                                           (common.backend == Backend::nomad ? "nomad." : "file.")};
  }
}

void check_common(const CommonFlags& common) {
  if (LEASEHOLD_HAS_NOMAD == 0 && common.backend == Backend::nomad) {
    throw Error{Errc::invalid_options, "this leasehold was built with LEASEHOLD_NOMAD=OFF. Rebuild it with that on."};
  }
  if (common.backend == Backend::file && common.directory.value_or("").empty()) {
    throw Error{Errc::invalid_options, "--backend file needs a directory. Add --directory DIR."};
  }
  if (common.backend != Backend::file && common.directory) {
    throw Error{Errc::invalid_options, "--directory is only for the file store. Leave it out, or add --backend file."};
  }
  if (common.backend == Backend::file && !common.source.namespace_name.empty()) {
    throw Error{Errc::invalid_options,
                "the file store has no namespaces. Leave --namespace out, and use another --directory."};
  }
  refuse_outside_kubernetes(common, !common.source.kubeconfig.empty(), "--kubeconfig");
  refuse_outside_kubernetes(common, !common.source.context.empty(), "--context");
}

void check_timings(const Timings& timings, const RideOut& ride_out) {
  try {
    validate(Options{.timings = timings, .ride_out = ride_out});
  } catch (const Error& error) {
    // The library names its options, and the cure is in our flags.
    std::string diagnostic = error.what();
    boost::replace_all(diagnostic, "lease_duration", "--lease-duration");
    boost::replace_all(diagnostic, "renew_deadline", "--renew-deadline");
    boost::replace_all(diagnostic, "retry_period", "--retry-period");
    boost::replace_all(diagnostic, "ride_out", "--ride-out");
    throw Error{Errc::invalid_options, diagnostic};
  }
}

void check_above_zero(const std::string& flag, std::chrono::nanoseconds value) {
  if (value.count() <= 0) {
    throw Error{Errc::invalid_options, flag + " must be above zero, such as 1m."};
  }
}

}  // namespace leasehold::cli
