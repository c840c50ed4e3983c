#pragma once

#include <leasehold/version.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/version.hpp>

// Asio's types change layout between releases but keep their names, so a mismatch would link and then crash.
static_assert(BOOST_VERSION / 100 == LEASEHOLD_BOOST_VERSION / 100,
              "leasehold was built with Boost " LEASEHOLD_BOOST_LIB_VERSION
              ", but this file is compiled with Boost " BOOST_LIB_VERSION
              ". Use the same Boost for both, or rebuild leasehold with this one.");
