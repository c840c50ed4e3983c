#pragma once

// All that a service needs to elect a leader on Kubernetes, on Asio or in the background.

#include <leasehold/background_elector.hpp>
#include <leasehold/elector.hpp>
#include <leasehold/kubernetes/client.hpp>
#include <leasehold/kubernetes/config.hpp>
#include <leasehold/kubernetes/lease.hpp>
#include <leasehold/kubernetes/lease_lock.hpp>
#include <leasehold/observer.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
