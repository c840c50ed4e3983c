#pragma once

// All that a service on Asio needs to elect a leader on Kubernetes.

#include <leasehold/elector.hpp>
#include <leasehold/kubernetes/client.hpp>
#include <leasehold/kubernetes/config.hpp>
#include <leasehold/kubernetes/lease_lock.hpp>
#include <leasehold/observer.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
