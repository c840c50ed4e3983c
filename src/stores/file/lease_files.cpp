#include "stores/file/lease_files.hpp"

#include <leasehold/clock.hpp>
#include <leasehold/core/text.hpp>

#include "stores/common/names.hpp"
#include "stores/common/record_codec.hpp"
#include "stores/common/record_rules.hpp"
#include "support/entropy.hpp"
#include "support/strings.hpp"

#include <sys/file.h>

#include <algorithm>

namespace leasehold::detail {
namespace {

namespace fs = std::filesystem;

constexpr int file_format = 1;
constexpr std::string_view deletion_text = "{\"deleted\":true}\n";

core::Failure lost_race() { return {Errc::conflict, "the Lease has changed since it was read."}; }

std::string encode_file(const core::Record& record, const std::string& uid) {
  Json file = record.rest.empty() ? Json::object() : parse_json(record.rest);
  encode_record(record, file["spec"], file["annotations"]);
  file["format"] = file_format;
  file["uid"] = uid;
  return to_text(file) + "\n";
}

/// Throws Error with Errc::rejected.
std::optional<core::Record> decode_file(const fs::path& folder, const std::optional<Versions::File>& file) {
  if (!file || file->text == deletion_text) {
    return std::nullopt;
  }
  const auto path = [&] { return quote((folder / Versions::name_of(file->version)).string()); };
  Json fields;
  core::Record record;
  try {
    fields = parse_json(file->text);
    if (const Json& format = member(fields, "format"); format.is_number() && format > file_format) {
      // The first sentence stays the same while its holder renews it, so that it is logged once.
      throw Error{Errc::rejected, quote(folder.string()) + " is in format " + to_text(format) +
                                      ", and this release knows only format 1. Upgrade leasehold here, to read " +
                                      path() + "."};
    }
    const Json& annotations = member(fields, "annotations");
    if (text_of(fields, "uid").empty() || !member(fields, "spec").is_object() ||
        (!annotations.is_object() && !annotations.is_null())) {
      refuse_field("uid, spec or annotations");
    }
    record = decode_record(fields["spec"], annotations);
  } catch (const Error& error) {
    throw error.code() == Errc::rejected
        ? error
        : Error{Errc::rejected, path() + " is damaged. Remove its folder, and the election will go on."};
  }
  record.uid = text_of(fields, "uid");
  record.version = file->version;
  record.rest = file->text;
  return record;
}

/// For what follows a write that has succeeded, and that the next writer does again.
void tidy_up(const std::function<void()>& step) {
  try {
    step();
  } catch (const fs::filesystem_error&) {  // NOLINT(bugprone-empty-catch): most likely another has been quicker.
  }
}

/// How the names of the folders begin in which the Lease `name` is being created. It may be too long to fit itself.
std::string new_folder_prefix(const std::string& name) { return name.substr(0, 200) + "_"; }

void discard_new_folder(const Folder& all, const std::string& entry) {
  // Renamed first, or it could become the Lease's folder while it is being emptied.
  const auto discarded = all.path() / ("_" + to_hex(random_seed()));
  if (::rename((all.path() / entry).c_str(), discarded.c_str()) != 0 && errno != ENOENT) {
    all.fail(errno, entry);
  }
  std::error_code ignored;
  fs::remove_all(discarded, ignored);
}

/// The code and the cure for `error`, an errno, in the store at `directory`.
std::pair<Errc, std::string> judge_file_error(int error, const fs::path& directory) {
  switch (error) {
    case EACCES:
      return {Errc::forbidden, "Every replica's user needs to read and write all that is in " +
                                   quote(directory.string()) +
                                   ". If another user has left files there, mend them with chown -R or chmod -R."};
    case EPERM: return {Errc::forbidden, "It must be on a file system with hard links, and not be immutable."};
    case EROFS: return {Errc::forbidden, "Mount it for writing, or name another directory."};
    case ENOTDIR:
    case EISDIR:
    case ESPIPE:
    case ELOOP: return {Errc::rejected, "Something else stands where the store keeps a file or a folder. Remove it."};
    case ENOSPC:
    case EDQUOT: return {Errc::server_error, "Free some space there."};
    default: return {Errc::server_error, ""};
  }
}

}  // namespace

core::Failure LeaseFiles::failure_of(const fs::filesystem_error& error) const {
  fs::path place = error.path2().empty() ? error.path1() : error.path2();
  // What lies deeper has another name at each attempt.
  if (const auto inside = place.lexically_relative(root_);
      !inside.empty() && inside != "." && *inside.begin() != "..") {
    place = root_ / *inside.begin();
  }
  const auto [code, cure] = judge_file_error(error.code().value(), root_.parent_path());
  // Only waiting for the disk comes after a write has taken effect, and a disk that fails then may turn read-only.
  const bool maybe_applied = code == Errc::server_error || error.code() == std::errc::read_only_file_system;
  return {code,
          "cannot use " + quote(place.string()) + ": " + explain_errno(error.code().value(), cure),
          {},
          maybe_applied};
}

Folder LeaseFiles::open_root() const {
  return fs::exists(root_) ? Folder{root_, Folder::IfMissing::fail}
                           : Folder{root_.parent_path(), Folder::IfMissing::create}.subfolder(root_.filename());
}

core::Reply LeaseFiles::retrying(const std::function<core::Reply()>& attempt) const {
  constexpr int most_attempts = 100;
  for (int count = 1;; ++count) {
    try {
      return attempt();
    } catch (const fs::filesystem_error& error) {
      const auto code = error.code();
      const bool raced = code == std::errc::no_such_file_or_directory || code == std::errc::directory_not_empty ||
                         code == std::errc::file_exists;
      if (!raced || count == most_attempts) {
        return failure_of(error);
      }
    } catch (const Error& error) {
      return core::Failure{Errc::rejected, error.what(), {}, false};
    }
  }
}

std::optional<Versions> LeaseFiles::open(const std::string& name) const {
  return fs::exists(root_ / name) ? std::optional<Versions>{std::in_place, root_ / name} : std::nullopt;
}

std::vector<std::string> LeaseFiles::names() const {
  auto found = Folder{root_, Folder::IfMissing::fail}.list();
  std::erase_if(found, [&](const std::string& name) {
    std::error_code unknown;  // Reading it will tell why.
    return !is_dns_name(name) || (!fs::is_directory(root_ / name, unknown) && !unknown);
  });
  return found;
}

core::Snapshot LeaseFiles::stored(const std::string& name, const Versions::File& file) {
  synced_[name] = file.version;
  return {decode_file(root_ / name, file)};
}

core::Reply LeaseFiles::read(const std::string& name) {
  return retrying([&] {
    const auto versions = open(name);
    auto record = decode_file(root_ / name, versions ? versions->highest() : std::nullopt);
    if (!versions || !record) {
      synced_.erase(name);
    } else if (synced_[name] != record->version) {
      // Its writer may not have got this far. A version that a power cut took back could be given out again.
      versions->folder().sync();
      if (record->uid.starts_with(std::to_string(record->version) + "-")) {
        Folder{root_, Folder::IfMissing::fail}.sync();
      }
      synced_[name] = record->version;
    }
    return core::Snapshot{std::move(record)};
  });
}

core::Reply LeaseFiles::write(const std::string& name, const core::Record& record) {
  if (const auto refusal = refusal_of(record.spec)) {
    return *refusal;
  }
  if (!has_discarded_abandoned_ || record.uid.empty()) {
    discard_abandoned_folders();
  }
  return retrying([&]() -> core::Reply {
    const auto versions = open(name);
    const auto present = decode_file(root_ / name, versions ? versions->highest() : std::nullopt);
    if (!present && record.uid.empty() && record.version == 0) {
      if (versions) {
        finish_deletion(name, *versions);
      }
      return create(name, record);
    }
    const Versions::File next{record.version + 1, encode_file(record, record.uid)};
    if (!versions || !present || present->uid != record.uid || !versions->append(record.version, next.text)) {
      return lost_race();
    }
    tidy_up([&] { versions->prune(next.version); });
    return stored(name, next);
  });
}

// A Lease's folder gets its name with the first version already in it, so that the renaming fails if another is there.
core::Reply LeaseFiles::create(const std::string& name, const core::Record& record) {
  Folder::require_local(root_, "the directory");
  const Folder root = open_root();
  // Made before the floor is read: a deletion that raises the floor later discards it.
  const Folder fresh = root.subfolder(".new").subfolder(new_folder_prefix(name) + to_hex(random_seed()));
  ::flock(fresh.descriptor(), LOCK_SH | LOCK_NB);  // Which shows that it is not abandoned.
  const Operation tidy{[&] {
    std::error_code ignored;
    fs::remove_all(fresh.path(), ignored);
  }};
  // The time of day keeps tokens rising even where the directory has been cleared, as a tmpfs is by a reboot.
  const auto now_us = std::max<std::int64_t>(Clock::system()->wall().time_since_epoch().count(), 0);
  const core::Version version = std::max(floor() + 1, static_cast<core::Version>(now_us));
  const Versions::File first{version, encode_file(record, std::to_string(version) + "-" + to_hex(random_seed()))};
  const Descriptor file = fresh.create(Versions::name_of(version));
  fresh.write(file, first.text);
  fresh.sync(file);
  fresh.sync();
  fs::rename(fresh.path(), root_ / name);
  root.sync();
  return stored(name, first);
}

core::Reply LeaseFiles::erase(const std::string& name, const core::Record& record) {
  return retrying([&]() -> core::Reply {
    const auto versions = open(name);
    const auto present = decode_file(root_ / name, versions ? versions->highest() : std::nullopt);
    if (versions) {
      if (present && (present->uid != record.uid || !versions->append(record.version, deletion_text))) {
        return lost_race();
      }
      tidy_up([&] { finish_deletion(name, *versions); });
    }
    return core::Snapshot{.missing_at = present ? record.version + 1 : 0};
  });
}

// Anybody may do this, at any time after the deletion's version was written.
void LeaseFiles::finish_deletion(const std::string& name, const Versions& versions) {
  const auto last = versions.highest();
  if (last && last->text != deletion_text) {
    return;
  }
  if (last) {
    raise_floor(last->version);
  }
  discard_new_folders(name);
  versions.prune(last ? last->version + 1 : 0);
  ::rmdir((root_ / name).c_str());  // Which spares a new Lease's folder, since that is never empty.
  synced_.erase(name);
}

void LeaseFiles::tidy_up_deleted(const std::string& name) {
  tidy_up([&] { finish_deletion(name, Versions{root_ / name}); });
}

void LeaseFiles::discard_new_folders(const std::string& name) const {
  const Folder all = open_root().subfolder(".new");
  for (const auto& entry : all.list()) {
    if (entry.starts_with(new_folder_prefix(name)) || entry.starts_with('_')) {
      discard_new_folder(all, entry);
    }
  }
}

// Nothing rests on the lock: a writer whose folder is discarded by mistake only starts again.
void LeaseFiles::discard_abandoned_folders() {
  has_discarded_abandoned_ = true;
  tidy_up([&] {
    const Folder all{root_ / ".new", Folder::IfMissing::fail};
    for (const auto& entry : all.list()) {
      tidy_up([&] {
        if (!entry.starts_with('.') && ::flock(all.open(entry, O_RDONLY).get(), LOCK_EX | LOCK_NB) == 0) {
          discard_new_folder(all, entry);
        }
      });
    }
  });
}

core::Version LeaseFiles::floor() const {
  core::Version highest = 0;
  for (const auto& entry : open_root().subfolder(".floor").list()) {
    highest = std::max(highest, parse_integer<core::Version>(entry).value_or(0));
  }
  return highest;
}

void LeaseFiles::raise_floor(core::Version version) const {
  const Folder floors = open_root().subfolder(".floor");
  // Only its name counts, so one that another user has made need not be readable.
  if (!fs::exists(floors.path() / std::to_string(version))) {
    floors.sync(floors.open(std::to_string(version), O_RDONLY | O_CREAT));
  }
  floors.sync();
  for (const auto& entry : floors.list()) {
    if (parse_integer<core::Version>(entry).value_or(version) < version) {
      floors.remove(entry);
    }
  }
}

}  // namespace leasehold::detail
