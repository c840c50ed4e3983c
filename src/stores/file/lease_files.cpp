#include "stores/file/lease_files.hpp"

#include <leasehold/clock.hpp>
#include <leasehold/core/text.hpp>

#include "stores/common/names.hpp"
#include "stores/common/record_codec.hpp"
#include "stores/common/record_rules.hpp"
#include "support/entropy.hpp"
#include "support/strings.hpp"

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
      throw Error{Errc::rejected, path() + " is in format " + to_text(format) +
                                      ", and this release knows only format 1. Upgrade leasehold here."};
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

}  // namespace

core::Failure failure_of(const fs::filesystem_error& error) {
  const int number = error.code().value();
  const bool denied = number == EACCES || number == EPERM || number == EROFS;
  const char* cure = number == ENOSPC || number == EDQUOT ? "Free some space there." : "";
  return {
      denied ? Errc::forbidden : Errc::server_error,
      "cannot use " + quote((error.path2().empty() ? error.path1() : error.path2()).string()) + ": " +
          explain_errno(
              number, denied ? "Every replica's user needs to write there, on a file system with hard links." : cure)};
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
  std::erase_if(found, [&](const std::string& name) { return !is_dns_name(name) || !fs::is_directory(root_ / name); });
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
  // Made before the floor is read: a deletion that raises the floor later discards it.
  const Folder fresh{root_ / ".new" / (new_folder_prefix(name) + to_hex(random_seed())), Folder::IfMissing::create};
  const Operation tidy{[&] {
    std::error_code ignored;
    fs::remove_all(fresh.path(), ignored);
  }};
  // The time of day keeps tokens rising even where the directory has been cleared, as a tmpfs is by a reboot.
  const auto now_us = std::max<std::int64_t>(Clock::system()->wall().time_since_epoch().count(), 0);
  const core::Version version = std::max(floor() + 1, static_cast<core::Version>(now_us));
  const Versions::File first{version, encode_file(record, std::to_string(version) + "-" + to_hex(random_seed()))};
  const Descriptor file = fresh.open(Versions::name_of(version), O_WRONLY | O_CREAT | O_EXCL);
  fresh.write(file, first.text);
  fresh.sync(file);
  fresh.sync();
  fs::rename(fresh.path(), root_ / name);
  Folder{root_, Folder::IfMissing::fail}.sync();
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

void LeaseFiles::discard_new_folders(const std::string& name) const {
  const Folder all{root_ / ".new", Folder::IfMissing::create};
  for (const auto& entry : all.list()) {
    if (entry.starts_with(new_folder_prefix(name)) || entry.starts_with('_')) {
      // Renamed first, or it could become the Lease's folder while it is being emptied.
      const auto discarded = all.path() / ("_" + to_hex(random_seed()));
      if (::rename((all.path() / entry).c_str(), discarded.c_str()) != 0 && errno != ENOENT) {
        all.fail(errno, entry);
      }
      std::error_code ignored;
      fs::remove_all(discarded, ignored);
    }
  }
}

core::Version LeaseFiles::floor() const {
  core::Version highest = 0;
  for (const auto& entry : Folder{root_ / ".floor", Folder::IfMissing::create}.list()) {
    highest = std::max(highest, parse_integer<core::Version>(entry).value_or(0));
  }
  return highest;
}

void LeaseFiles::raise_floor(core::Version version) const {
  const Folder floors{root_ / ".floor", Folder::IfMissing::create};
  floors.sync(floors.open(std::to_string(version), O_RDONLY | O_CREAT));
  floors.sync();
  for (const auto& entry : floors.list()) {
    if (parse_integer<core::Version>(entry).value_or(version) < version) {
      floors.remove(entry);
    }
  }
}

}  // namespace leasehold::detail
