#include "cli/backend.hpp"

#include <leasehold/features.hpp>
#include <leasehold/kubernetes/lease_directory.hpp>
#include <leasehold/kubernetes/lease_lock.hpp>

#if LEASEHOLD_HAS_NOMAD
#include <leasehold/nomad/variable_directory.hpp>
#include <leasehold/nomad/variable_lock.hpp>
#endif

#include <boost/algorithm/string/replace.hpp>

namespace leasehold::cli {

Backend::Backend(boost::asio::io_context& io, const CommonFlags& common) {
#if LEASEHOLD_HAS_NOMAD
  if (common.store == Store::nomad) {
    const nomad::Client client{io.get_executor(), nomad::load_config({common.source.namespace_name}), common.logger};
    lock_ = [client](const std::string& name, const LeaseOptions&) {
      return std::make_unique<nomad::VariableLock>(client, name);
    };
    directory_ = [client](const Choice& choice) {
      return std::make_unique<nomad::VariableDirectory>(client, choice.name);
    };
    return;
  }
#endif
  const Client client{io.get_executor(), load_config(common.source), common.logger};
  lock_ = [client](const std::string& name, const LeaseOptions& options) {
    return std::make_unique<LeaseLock>(client, name, options);
  };
  directory_ = [client](const Choice& choice) {
    return std::make_unique<LeaseDirectory>(client, LeaseSelector{.labels = choice.selector, .name = choice.name});
  };
}

void check_name([[maybe_unused]] const CommonFlags& common, std::string_view name) {
#if LEASEHOLD_HAS_NOMAD
  if (common.store == Store::nomad) {
    nomad::VariableLock::validate_name(name);
    return;
  }
#endif
  LeaseLock::validate_name(name);
}

void check_choice(const CommonFlags& common, const Choice& choice) {
  refuse_on_nomad(common, !choice.selector.empty(), "--selector");
  LeaseDirectory::validate_labels(choice.selector);
  if (!choice.name.empty()) {
    check_name(common, choice.name);
  }
}

void refuse_on_nomad(const CommonFlags& common, bool used, const std::string& what) {
  if (used && common.store == Store::nomad) {
    throw Error{Errc::invalid_options, what + " is only for Kubernetes. Leave it out, or leave out --backend nomad."};
  }
}

void check_common(const CommonFlags& common) {
  if (LEASEHOLD_HAS_NOMAD == 0 && common.store == Store::nomad) {
    throw Error{Errc::invalid_options, "this leasehold was built with LEASEHOLD_NOMAD=OFF. Rebuild it with that on."};
  }
  refuse_on_nomad(common, !common.source.kubeconfig.empty(), "--kubeconfig");
  refuse_on_nomad(common, !common.source.context.empty(), "--context");
}

void check_timings(const Timings& timings) {
  try {
    core::validate(timings);
  } catch (const Error& error) {
    // The library names its options, and the cure is in our flags.
    std::string diagnostic = error.what();
    boost::replace_all(diagnostic, "lease_duration", "--lease-duration");
    boost::replace_all(diagnostic, "renew_deadline", "--renew-deadline");
    boost::replace_all(diagnostic, "retry_period", "--retry-period");
    throw Error{Errc::invalid_options, diagnostic};
  }
}

void check_above_zero(const std::string& flag, std::chrono::nanoseconds value) {
  if (value.count() <= 0) {
    throw Error{Errc::invalid_options, flag + " must be above zero, such as 1m."};
  }
}

}  // namespace leasehold::cli
