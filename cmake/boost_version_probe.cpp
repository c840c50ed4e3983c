// Makes the compiler print the version of the Boost that it finds.
#include <boost/config/helper_macros.hpp>
#include <boost/version.hpp>

#pragma message("boost-version=" BOOST_STRINGIZE(BOOST_VERSION) "=" BOOST_LIB_VERSION)
