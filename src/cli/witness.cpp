#include <leasehold/witness.hpp>

#include "common/commands.hpp"
#include "common/session.hpp"
#include "common/stores.hpp"

namespace leasehold::cli {

Exit execute(const CommonFlags& common, const WitnessFlags& flags) {
  const WitnessDirectory directory{flags.directory};
  Session session{common.output};
  const auto printer = [&session](const char* event, const char* words) {
    return [&session, event, words](const std::string& lease, const std::string& identity) {
      session.events().print({{"event", event}, {"lease", lease}, {"identity", identity}},
                             shown(lease) + words + shown(identity));
    };
  };
  Witness witness{chosen_store(common).open({session.io().get_executor(), common.logger}),
                  directory,
                  {printer("watching", ": watching "), printer("released", ": released, after the death of ")},
                  {common.logger}};
  session.start(witness);
  return session.run();
}

}  // namespace leasehold::cli
