#pragma once

#include <leasehold/directory.hpp>
#include <leasehold/log.hpp>

#include "stores/file/lease_files.hpp"
#include "support/folder_events.hpp"

#include <map>
#include <memory>
#include <set>
#include <string>

namespace leasehold::detail {

struct FileFindings;

/// The watches of one file store, which share one inotify instance, since a user gets only 128. It must outlive them.
class FileWatches {
 public:
  FileWatches(Executor executor, std::shared_ptr<JobThread> thread, std::shared_ptr<LeaseFiles> files, Logger logger)
      : executor_{std::move(executor)},
        thread_{std::move(thread)},
        files_{std::move(files)},
        logger_{std::move(logger)} {}

  /// As Backend::list(), with no time-out. It needs no inotify.
  Operation list(Directory::ListHandler handler);

  /// As Backend::watch(), with no time-out.
  Operation watch(const std::string& name, Directory::Handler handler);

 private:
  class Watch;

  void report_left_out(const FileFindings& found);
  void on_event(const std::string& lease, const std::string& name);

  Executor executor_;
  std::shared_ptr<JobThread> thread_;
  std::shared_ptr<LeaseFiles> files_;
  Logger logger_;
  /// The Leases that cannot be read, and have been warned of.
  std::set<std::string> left_out_;
  /// Null while there is no watch.
  std::shared_ptr<FolderEvents> events_;
  /// By the name that each follows.
  std::multimap<std::string, Watch*> watches_;
};

}  // namespace leasehold::detail
