#include "stores/nomad/variable_codec.hpp"

#include <leasehold/core/text.hpp>

#include "stores/common/record_codec.hpp"
#include "support/strings.hpp"

#include <algorithm>

namespace leasehold::detail {
namespace {

// docs/nomad.md describes these.
constexpr const char* format_item = "leasehold/format";
constexpr const char* spec_item = "leasehold/spec";
constexpr const char* known_format = "1";

constexpr std::size_t longest_path = 128;

bool is_made_of_letters_digits_and(std::string_view text, const std::string& more) {
  return lower_case(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789" + more) == std::string::npos;
}

core::Version index_field(const Json& variable, std::string_view key) {
  const Json& index = member(variable, key);
  if (!index.is_number_unsigned() || index == 0) {
    refuse_field(key);
  }
  return index.get<core::Version>();
}

Json spec_in(const Json& items) {
  Json spec = items.contains(spec_item) ? parse_json(text_of(items, spec_item)) : Json::object();
  if (!spec.is_object()) {
    refuse_field(spec_item);
  }
  return spec;
}

}  // namespace

std::string variable_path(std::string_view prefix, std::string_view name) {
  const bool reserved = prefix.starts_with("nomad/") && !prefix.starts_with("nomad/jobs/");
  if (!is_made_of_letters_digits_and(prefix, "-_~/") || prefix.starts_with('/') ||
      prefix.find("//") != std::string_view::npos || reserved) {
    throw Error{Errc::invalid_name,
                quote(prefix) +
                    " cannot begin a Variable's path. Use letters, digits, '-', '_', '~' and single "
                    "slashes, outside nomad/ but for nomad/jobs/, such as \"leasehold/\"."};
  }
  if (name.empty() || !is_made_of_letters_digits_and(name, "-_.") || prefix.size() + name.size() > longest_path) {
    throw Error{Errc::invalid_name, quote(name) +
                                        " is not a valid Lease name on Nomad. Use letters, digits, '-', '_' "
                                        "and '.', up to 128 with the prefix " +
                                        quote(prefix) + "."};
  }
  std::string path = std::string{prefix}.append(name);
  std::ranges::replace(path, '.', '~');
  return path;
}

std::string lease_name_at(std::string_view prefix, std::string_view path) {
  std::string name{path.starts_with(prefix) && path.size() <= longest_path ? path.substr(prefix.size()) : ""};
  std::ranges::replace(name, '~', '.');
  return is_made_of_letters_digits_and(name, "-_.") ? name : "";
}

std::string explain_native_lock(const std::string& path) {
  return "the Variable " + quote(path) +
         " is held by one of Nomad's native locks, such as `nomad var lock`, which cannot share a path with leasehold. "
         "Choose another name.";
}

core::Record decode_variable(const Json& variable, const std::string& path) {
  const Json& items = member(variable, "Items");
  if (text_of(variable, "Path") != path || (!items.is_object() && !items.is_null())) {
    throw Error{Errc::bad_reply, "JSON that is not the Variable"};
  }
  if (!text_of(member(variable, "Lock"), "ID").empty()) {
    throw Error{Errc::rejected, explain_native_lock(path)};
  }
  if (const auto format = text_of(items, format_item); !format.empty() && format != known_format) {
    throw Error{Errc::rejected, "the Variable " + quote(path) + " is in format " + quote(format) +
                                    ", and this release knows only format 1. Upgrade leasehold here."};
  }
  core::Record record;
  try {
    record = decode_record(spec_in(items), items);
  } catch (const Error&) {
    // Nomad checks nothing in an item, so this is somebody's edit.
    throw Error{Errc::rejected, "the item leasehold/spec of the Variable " + quote(path) +
                                    " is damaged. Remove that item, and the election will go on."};
  }
  record.uid = std::to_string(index_field(variable, "CreateIndex"));
  record.version = index_field(variable, "ModifyIndex");
  record.rest = to_text(items.is_null() ? Json::object() : items);
  return record;
}

std::string encode_variable(const core::Record& record) {
  Json items = record.rest.empty() ? Json::object() : parse_json(record.rest);
  Json spec = spec_in(items);
  encode_record(record, spec, items);
  items[format_item] = known_format;
  items[spec_item] = to_text(spec);
  return to_text({{"Items", items}});
}

}  // namespace leasehold::detail
