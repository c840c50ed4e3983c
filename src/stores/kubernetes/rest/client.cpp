#include <leasehold/kubernetes/client.hpp>

#include "stores/kubernetes/rest/api.hpp"

#include <boost/asio/strand.hpp>

#include <utility>

namespace leasehold {

Client::Client(const boost::asio::any_io_executor& executor, Config config, Logger logger)
    : api_{std::make_shared<detail::Api>(boost::asio::make_strand(executor), std::move(config), std::move(logger))} {}

boost::asio::any_io_executor Client::get_executor() const { return api_->executor(); }

const std::string& Client::namespace_name() const { return api_->config().namespace_name; }

}  // namespace leasehold
