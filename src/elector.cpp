#include <leasehold/elector.hpp>

#include "campaign.hpp"
#include "support/completion.hpp"

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/error.hpp>

namespace leasehold {
namespace {

namespace asio = boost::asio;
using detail::Campaign;

boost::system::error_code code_of(const Campaign::Outcome& outcome) {
  if (outcome.error) {
    return outcome.error->code();
  }
  return outcome.aborted ? asio::error::operation_aborted : boost::system::error_code{};
}

}  // namespace

Elector::Elector(std::unique_ptr<Lock> lock, Callbacks callbacks, Options options)
    : campaign_{std::make_shared<Campaign>(std::move(lock), std::move(callbacks), std::move(options))} {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
Elector::~Elector() { campaign_->abandon(); }

void Elector::stop() { campaign_->stop(Campaign::Stop::asked); }

void Elector::step_down(std::string heir) {
  if (!heir.empty()) {
    core::validate_identity(heir);
  }
  campaign_->tell(
      [heir = std::move(heir)](core::Election& election, core::Now now) { return election.step_down(now, heir); });
}

void Elector::set_priority(std::int32_t priority) {
  core::validate_priority(priority);
  campaign_->tell([priority](core::Election& election, core::Now now) { return election.set_priority(now, priority); });
}

std::string Elector::diagnostic() const { return campaign_->diagnostic(); }

const std::string& Elector::identity() const { return campaign_->identity(); }

asio::any_io_executor Elector::get_executor() const { return campaign_->executor(); }

void Elector::start(const std::shared_ptr<Campaign>& campaign,
                    asio::any_completion_handler<void(boost::system::error_code)> handler) {
  if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
    slot.assign([weak = std::weak_ptr{campaign}](asio::cancellation_type) {
      if (const auto running = weak.lock()) {
        running->stop(Campaign::Stop::cancelled);
      }
    });
  }
  auto work = asio::make_work_guard(asio::get_associated_executor(handler, campaign->executor()));
  asio::post(campaign->executor(), [campaign, handler = std::move(handler), work = std::move(work)]() mutable {
    campaign->run([executor = campaign->executor(),
                   complete = detail::park(campaign->executor(), campaign, std::move(handler))](const auto& outcome) {
      if (outcome.exception) {
        // A completion handler that ignores its arguments would lose the exception.
        asio::post(executor, [exception = outcome.exception] { std::rethrow_exception(exception); });
      }
      complete(code_of(outcome));
    });
  });
}

}  // namespace leasehold
