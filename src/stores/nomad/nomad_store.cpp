#include <leasehold/nomad/store.hpp>
#include <leasehold/nomad/variable_directory.hpp>
#include <leasehold/nomad/variable_lock.hpp>
#include <leasehold/store.hpp>

namespace leasehold {
namespace {

class NomadStore final : public Store {
 public:
  NomadStore(nomad::Client client, nomad::VariableOptions options)
      : client_{std::move(client)}, options_{std::move(options)} {}

  [[nodiscard]] boost::asio::any_io_executor get_executor() const override { return client_.get_executor(); }

  [[nodiscard]] std::unique_ptr<Lock> lock(const std::string& name) const override {
    return std::make_unique<nomad::VariableLock>(client_, name, options_);
  }

  [[nodiscard]] std::unique_ptr<Directory> directory(const std::string& name) const override {
    return std::make_unique<nomad::VariableDirectory>(client_, name, options_);
  }

  /// A Variable holds 64 KiB, of which the spec takes some.
  [[nodiscard]] std::size_t note_bytes() const override { return std::size_t{60} << 10U; }
  /// An agent takes 100 connections from one address.
  [[nodiscard]] bool rations_watches() const override { return true; }

 private:
  nomad::Client client_;
  nomad::VariableOptions options_;
};

}  // namespace

StoreSource nomad_store(nomad::Config config, nomad::VariableOptions options) {
  return StoreSource{[config = std::move(config), options = std::move(options)](const LockContext& context) {
    return std::make_shared<NomadStore>(nomad::Client{context.executor, config, context.logger}, options);
  }};
}

}  // namespace leasehold
