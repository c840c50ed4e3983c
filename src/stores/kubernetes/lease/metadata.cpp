#include <leasehold/core/error.hpp>
#include <leasehold/core/text.hpp>
#include <leasehold/kubernetes/metadata.hpp>

#include "stores/common/names.hpp"
#include "support/strings.hpp"

namespace leasehold {

void validate(const Metadata& metadata) {
  const auto require = [](bool holds, const std::string& diagnostic) {
    if (!holds) {
      throw Error{Errc::invalid_options, diagnostic};
    }
  };
  detail::check_labels(metadata.labels);
  // The server allows 256 KiB, of which our own annotations may need a little.
  constexpr std::size_t most_annotation_bytes = std::size_t{250} << 10U;
  std::size_t bytes = 0;
  for (const auto& [key, value] : metadata.annotations) {
    detail::check_label_key(detail::lower_case(key), "the annotation " + quote(key));
    require(!key.starts_with("leasehold/"), "the annotation " + quote(key) + " is reserved. Use another prefix.");
    bytes += key.size() + value.size();
  }
  require(bytes <= most_annotation_bytes, "the annotations are over the limit of 250 KiB. Keep large data elsewhere.");
  for (const OwnerReference& owner : metadata.owners) {
    require(!owner.api_version.empty() && !owner.kind.empty() && !owner.name.empty() && !owner.uid.empty(),
            "the owner " + quote(owner.name) + " is incomplete. Give its api_version, kind, name and uid.");
  }
}

}  // namespace leasehold
