#include <leasehold/background_elector.hpp>

#include "recipes/election/background_election.hpp"
#include "recipes/election/election_driver.hpp"

#include <utility>

namespace leasehold {

using detail::Background;

std::shared_ptr<Background> detail::prepare_election(const LockSource& lease, Callbacks callbacks, Options options) {
  auto background = std::make_shared<Background>(options.logger, options.timings);
  options.logger = background->logger();
  background->adopt(std::make_shared<detail::ElectionDriver>(background->open(lease), std::move(callbacks), options));
  return background;
}

BackgroundElector::BackgroundElector(const LockSource& lease, Callbacks callbacks, const Options& options)
    : BackgroundElector{detail::prepare_election(lease, std::move(callbacks), options)} {}

BackgroundElector::BackgroundElector(std::shared_ptr<Background> background)
    : ElectorControl{background->driver()}, background_{std::move(background)} {
  background_->start();
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
BackgroundElector::~BackgroundElector() { background_->shut_down(); }

std::optional<Term> BackgroundElector::wait_for_term(const std::stop_token& stop) const {
  return background_->wait_for_term(0, {}, stop);
}

std::optional<Term> BackgroundElector::wait_for_term(std::chrono::nanoseconds timeout) const {
  return background_->wait_for_term(0, {}, {}, timeout);
}

void BackgroundElector::run_while_leading(std::function<void(Term)> work) {
  if (!work) {
    throw Error{Errc::invalid_options, "run_while_leading() was given an empty function. Pass it the work."};
  }
  background_->add_thread([&background = *background_, work = std::move(work)] {
    for (auto term = background.wait_for_term(0, {}, {}); term; term = background.wait_for_term(0, *term, {})) {
      if (const auto guard = term->keep()) {
        background.attempt({[&] { work(*term); }});
      }
    }
  });
}

void BackgroundElector::wait() const { background_->wait(); }

}  // namespace leasehold
