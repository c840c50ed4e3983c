#include "c/store.hpp"

#include <leasehold/features.hpp>
#include <leasehold/file/store.hpp>
#include <leasehold/kubernetes/store.hpp>
#if LEASEHOLD_HAS_NOMAD
#include <leasehold/nomad/store.hpp>
#endif

#include "c/option_reader.hpp"
#include "support/strings.hpp"

namespace leasehold::c {
namespace {

/// What Kubernetes and Nomad have in common.
template <class Settings>
void read_access(OptionReader& reader, Settings& config) {
  if (reader.read("token", config.token)) {
    config.token_file.clear();  // One that was found would win.
  }
  reader.read("token_file", config.token_file);
  reader.read_pem("certificate_authority", config.certificate_authority);
  reader.read_pem("client_certificate", config.client_certificate);
  reader.read_pem("client_key", config.client_key);
  reader.read("tls_server_name", config.tls_server_name);
  reader.read("insecure_skip_tls_verify", config.insecure_skip_tls_verify);
}

std::map<std::string, std::string> read_pairs(OptionReader& reader, const std::string& name) {
  std::map<std::string, std::string> pairs;
  for (const std::string& text : reader.read_all(name)) {
    const auto sign = text.find('=');
    if (sign == std::string::npos) {
      refuse(name + " is " + quote(text) + ". Write it as KEY=VALUE.");
    }
    pairs[text.substr(0, sign)] = text.substr(sign + 1);
  }
  return pairs;
}

LeaseOptions read_lease_options(OptionReader& reader) {
  LeaseOptions options;
  reader.read("create", options.create);
  reader.read("record_events", options.record_events);
  options.metadata.labels = read_pairs(reader, "label");
  options.metadata.annotations = read_pairs(reader, "annotation");
  for (const std::string& text : reader.read_all("owner")) {
    const auto words = detail::split(text, ' ');
    if (words.size() != 4) {
      refuse("owner is " + quote(text) + ". Write it as four words: API_VERSION KIND NAME UID.");
    }
    options.metadata.owners.push_back(
        {std::string{words[0]}, std::string{words[1]}, std::string{words[2]}, std::string{words[3]}});
  }
  LeaseCandidate candidate;
  reader.read("binary_version", candidate.binary_version);
  reader.read("emulation_version", candidate.emulation_version);
  reader.read("strategy", candidate.strategy);
  if (candidate != LeaseCandidate{}) {
    validate(options.candidate.emplace(candidate));
  }
  validate(options.metadata);
  return options;
}

StoreSource read_kubernetes(OptionReader reader) {
  const LeaseOptions options = read_lease_options(reader);
  ConfigSource source;
  reader.read("namespace", source.namespace_name);
  const bool names_file = reader.read("kubeconfig", source.kubeconfig);
  const bool names_context = reader.read("context", source.context);
  reader.read("service_account_directory", source.service_account_directory);
  Config config{.namespace_name = source.namespace_name.empty() ? "default" : source.namespace_name};
  // Credentials that were found for one server must not go to another.
  const bool names_server = reader.read("server", config.server);
  if (names_server && (names_file || names_context)) {
    refuse("with the option server, no kubeconfig is read. Leave out server, or else kubeconfig and context.");
  }
  const auto read_rest = [](OptionReader& from, Config& into) {
    read_access(from, into);
    from.read("proxy_url", into.proxy_url);
    from.refuse_others();
  };
  OptionReader again = reader;
  read_rest(reader, config);  // First, since a misspelt option explains more than the cluster that is then not found.
  if (!names_server) {
    config = load_config(source);
    read_rest(again, config);
  }
  return kubernetes_store(config, options);
}

#if LEASEHOLD_HAS_NOMAD
StoreSource read_nomad(OptionReader reader) {
  nomad::Config config;
  nomad::ConfigSource source;
  reader.read("namespace", source.namespace_name);
  if (!reader.read("address", config.address)) {
    config = nomad::load_config(source);
  } else if (!source.namespace_name.empty()) {
    config.namespace_name = source.namespace_name;
  }
  nomad::VariableOptions options;
  reader.read("region", config.region);
  reader.read("prefix", options.prefix);
  reader.read("http_auth", config.http_auth);
  read_access(reader, config);
  reader.refuse_others();
  return nomad_store(config, options);
}
#else
StoreSource read_nomad(const OptionReader& /*reader*/) {
  throw Error{Errc::invalid_config, "this library was built with LEASEHOLD_NOMAD=OFF. Build it with that on."};
}
#endif

StoreSource read_files(OptionReader reader) {
  std::filesystem::path directory;
  reader.read("directory", directory);
  reader.refuse_others();
  if (directory.empty()) {
    refuse("a file store needs the option directory. Give every replica the same.");
  }
  return file_store(directory);
}

std::unique_ptr<leasehold_store> open_store(const std::string& kind, leasehold_options options) {
  choose("the kind of store", kind, {"kubernetes", "nomad", "file", "sandbox"});
  const OptionReader reader{options, "a " + kind + " store"};
  auto store = std::make_unique<leasehold_store>();
  if (kind == "sandbox") {
    reader.refuse_others();
    store->sandbox = std::make_shared<testing::Sandbox>();
    store->source_for = [&owner = *store](const std::string& identity) {
      const std::scoped_lock lock{owner.mutex};
      owner.identities.insert(identity);
      return owner.sandbox->source(identity);
    };
  } else {
    const auto source = kind == "file"    ? read_files(reader)
                        : kind == "nomad" ? read_nomad(reader)
                                          : read_kubernetes(reader);
    store->source_for = [source](const std::string&) { return StoreSource{source}; };
  }
  return store;
}

}  // namespace
}  // namespace leasehold::c

leasehold_error* leasehold_store_open(const char* kind, leasehold_options options, leasehold_store** store) {
  using namespace leasehold::c;
  return guarded([&] {
    auto& result = cleared(store, "store");
    result = open_store(given(kind, "kind"), options).release();
  });
}

void leasehold_store_close(leasehold_store* store) {
  const leasehold::c::NoCancellation uninterrupted;
  // In a forked child, a sandbox would wait for a thread that is not there.
  if (store != nullptr && (!store->sandbox || store->home == leasehold::detail::this_process())) {
    delete store;
  }
}
