#include <leasehold/elector.hpp>

#include "campaign.hpp"
#include "support/completion.hpp"

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/error.hpp>

namespace leasehold {

Elector::Elector(std::unique_ptr<Lock> lock, Callbacks callbacks, const Options& options)
    : ElectorControl{std::make_shared<detail::Campaign>(std::move(lock), std::move(callbacks), options)} {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
Elector::~Elector() { campaign()->abandon(); }

boost::asio::any_io_executor Elector::get_executor() const { return campaign()->executor(); }

std::shared_ptr<detail::Runner> Elector::runner() const { return campaign(); }

void Elector::await_term(const std::shared_ptr<detail::Campaign>& campaign, const Term& previous,
                         boost::asio::any_completion_handler<void(boost::system::error_code, Term)> handler) {
  namespace asio = boost::asio;
  const auto cancel = std::make_shared<std::function<void()>>();
  if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
    slot.assign([weak = std::weak_ptr{campaign}, cancel](asio::cancellation_type) {
      if (const auto running = weak.lock()) {
        asio::post(running->executor(), [cancel] { (*cancel)(); });
      }
    });
  }
  auto work = asio::make_work_guard(asio::get_associated_executor(handler, campaign->executor()));
  asio::post(campaign->executor(),
             [campaign, previous, cancel, handler = std::move(handler), work = std::move(work)]() mutable {
               const auto complete = detail::park(campaign->executor(), campaign, std::move(handler));
               *cancel = campaign->await_term(previous, [complete](const std::optional<Term>& term) {
                 complete(term ? boost::system::error_code{} : asio::error::operation_aborted, term.value_or(Term{}));
               });
             });
}

}  // namespace leasehold
