#include <leasehold/background_elector.hpp>

#include "background/background.hpp"
#include "background/relayed_callbacks.hpp"

#include <utility>

namespace leasehold {
namespace {

using detail::Background;

std::shared_ptr<Background> prepare(const LockSource& lease, Callbacks callbacks, Options options) {
  auto background = std::make_shared<Background>(options.logger, options.timings);
  options.logger = background->logger();
  const auto driver = [&owner = *background]() -> auto& { return owner.driver(); };
  background->adopt(std::make_shared<detail::ElectionDriver>(
      background->open(lease), relayed(*background, driver, std::move(callbacks)), options));
  return background;
}

std::optional<Term> next_term(Background& background, const Term& previous, const std::stop_token& stop,
                              std::chrono::nanoseconds timeout = std::chrono::nanoseconds::max()) {
  Term term;
  const auto found = [&] { return (term = background.driver().term_after(previous)).token() != 0; };
  background.wait_until(found, stop, timeout);
  return term.token() == 0 || stop.stop_requested() ? std::nullopt : std::optional{term};
}

}  // namespace

BackgroundElector::BackgroundElector(const LockSource& lease, Callbacks callbacks, const Options& options)
    : BackgroundElector{prepare(lease, std::move(callbacks), options)} {}

// The campaign must not outlive its execution context, so the base shares the ownership of both.
BackgroundElector::BackgroundElector(std::shared_ptr<Background> background)
    : ElectorControl{{background, &background->driver()}}, background_{std::move(background)} {
  background_->start();
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
BackgroundElector::~BackgroundElector() { background_->shut_down(); }

std::optional<Term> BackgroundElector::wait_for_term(const std::stop_token& stop) const {
  return next_term(*background_, {}, stop);
}

std::optional<Term> BackgroundElector::wait_for_term(std::chrono::nanoseconds timeout) const {
  return next_term(*background_, {}, {}, timeout);
}

void BackgroundElector::run_while_leading(std::function<void(Term)> work) {
  if (!work) {
    throw Error{Errc::invalid_options, "run_while_leading() was given an empty function. Pass it the work."};
  }
  background_->add_thread([&background = *background_, work = std::move(work)] {
    for (auto term = next_term(background, {}, {}); term; term = next_term(background, *term, {})) {
      if (const auto guard = term->keep()) {
        background.attempt({[&] { work(*term); }});
      }
    }
  });
}

void BackgroundElector::wait() const { background_->wait(); }

}  // namespace leasehold
