#pragma once

#include <leasehold/directory.hpp>
#include <leasehold/kubernetes/lease.hpp>
#include <leasehold/lock.hpp>

#include "cli/flags.hpp"

#include <boost/asio/io_context.hpp>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace leasehold::cli {

/// The store that --backend names, behind one client.
class Backend {
 public:
  /// Throws Error.
  Backend(boost::asio::io_context& io, const CommonFlags& common);

  [[nodiscard]] std::unique_ptr<Lock> lock(const std::string& name, const LeaseOptions& options = {}) const {
    return lock_(name, options);
  }

  [[nodiscard]] std::unique_ptr<Directory> directory(const Choice& choice) const { return directory_(choice); }

 private:
  std::function<std::unique_ptr<Lock>(const std::string&, const LeaseOptions&)> lock_;
  std::function<std::unique_ptr<Directory>(const Choice&)> directory_;
};

// These throw Error for bad usage, with no need for a server.

void check_name(const CommonFlags& common, std::string_view name);
void check_choice(const CommonFlags& common, const Choice& choice);
/// `what` is a flag or a command that only Kubernetes has.
void refuse_on_nomad(const CommonFlags& common, bool used, const std::string& what);
void check_common(const CommonFlags& common);
void check_timings(const Timings& timings);
void check_above_zero(const std::string& flag, std::chrono::nanoseconds value);

}  // namespace leasehold::cli
