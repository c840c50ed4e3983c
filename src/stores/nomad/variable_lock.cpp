#include <leasehold/nomad/variable_lock.hpp>

#include "stores/nomad/variable_client.hpp"
#include "stores/nomad/variable_codec.hpp"

#include <utility>

namespace leasehold::nomad {

VariableLock::VariableLock(const Client& client, std::string_view name, const VariableOptions& options)
    : variable_{std::make_shared<detail::VariableClient>(
          detail::VariableClient{detail::NomadApi::of(client), detail::variable_path(options.prefix, name)})},
      name_{variable_->api->config().namespace_name + "/" + std::string{name}} {}

void VariableLock::validate_name(std::string_view name, const VariableOptions& options) {
  detail::variable_path(options.prefix, name);
}

boost::asio::any_io_executor VariableLock::get_executor() const { return variable_->api->executor(); }

Operation VariableLock::read(const core::Delivery& delivery, Handler handler) {
  return variable_->read(delivery, std::move(handler));
}

Operation VariableLock::write(const core::Record& record, const core::Delivery& delivery, Handler handler) {
  return variable_->write(record, delivery, std::move(handler));
}

Operation VariableLock::watch(const core::Delivery& delivery, Handler handler) {
  return variable_->watch(delivery, std::move(handler));
}

Operation VariableLock::erase(const core::Record& record, const core::Delivery& delivery, Handler handler) {
  return variable_->erase(record, delivery, std::move(handler));
}

Operation VariableLock::keep_ready() { return variable_->api->keep_ready(); }

std::string VariableLock::local_address() const { return variable_->api->local_address(); }

LockSource variable(std::string name, VariableOptions options) {
  VariableLock::validate_name(name, options);
  return variable(load_config(), std::move(name), std::move(options));
}

LockSource variable(Config config, std::string name, VariableOptions options) {
  return
      [config = std::move(config), name = std::move(name), options = std::move(options)](const LockContext& context) {
        return std::make_unique<VariableLock>(Client{context.executor, config, context.logger}, name, options);
      };
}

}  // namespace leasehold::nomad
