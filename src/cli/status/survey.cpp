#include "status/survey.hpp"

#include <leasehold/features.hpp>
#include <leasehold/kubernetes/lease_directory.hpp>

#include "common/stores.hpp"
#include "support/await.hpp"
#include "support/replies.hpp"

#include <boost/asio/executor_work_guard.hpp>

#include <algorithm>
#include <set>
#include <thread>

#if LEASEHOLD_HAS_NOMAD
#include <leasehold/nomad/variable_directory.hpp>
#endif

namespace leasehold::cli {
namespace {

class Surveyor {
 public:
  Surveyor(const CommonFlags& common, const StatusFlags& flags) : common_{common}, flags_{flags} {}

  Survey run() {
    const auto& [name, selector] = flags_.choice;
    Survey found{.place = flags_.all_namespaces ? "any namespace" : chosen_leases(*store_, flags_.choice)->name()};
    found.leases = name.empty() || flags_.all_namespaces ? list(selector) : read_by_name();
    std::set<std::string> chosen;
    for (const auto& [each, lease] : found.leases) {
      chosen.insert(each);
    }
    // A label may be on only some of a recipe's Leases.
    if (!selector.empty() && std::ranges::any_of(found.leases, is_one_of_several)) {
      found.leases = list({});
      std::erase_if(chosen, [&](const std::string& each) { return !found.leases.contains(each); });
    }
    found.recipes = report_on(found.leases, all_->clock()->wall());
    choose(found, chosen);
    add_candidates(found);
    found.region = region();
    return found;
  }

 private:
  static bool is_one_of_several(const Leases::value_type& each) {
    const core::LeaseKind kind = core::kind_of(each.second);
    return kind == core::LeaseKind::table || kind == core::LeaseKind::session || kind == core::LeaseKind::slot;
  }

  void choose(Survey& found, const std::set<std::string>& listed) const {
    const auto is_named = [&](const std::string& each) {
      return flags_.choice.name.empty() || each.substr(each.find('/') + 1) == flags_.choice.name;
    };
    std::erase_if(found.recipes, [&](const RecipeReport& recipe) {
      // A semaphore has no Lease of its own name.
      const bool is_whole = is_named(recipe.name) && std::ranges::none_of(recipe.leases, is_named);
      const std::size_t before = found.chosen.size();
      std::ranges::copy_if(recipe.leases, std::back_inserter(found.chosen), [&](const std::string& each) {
        return listed.contains(each) && (is_whole || is_named(each));
      });
      return found.chosen.size() == before;
    });
    std::ranges::sort(found.chosen);
  }

  /// On our own store, so that it logs in only once. That must run meanwhile.
  Leases read_by_name() {
    io_.restart();
    const std::jthread running{[this](const std::stop_token& stop) {
      const auto work = boost::asio::make_work_guard(io_);
      const std::stop_callback on_stop{stop, [this] { io_.stop(); }};
      io_.run();
    }};
    return read_leases(StoreSource{[this](const LockContext&) { return store_; }},
                       {flags_.choice.name, flags_.timeout, common_.logger});
  }

  Leases list_from(Directory& directory) {
    const Operation ready = directory.keep_ready();
    return detail::leases_in(
        detail::await<core::Listing>(io_, [&](const auto& handler) { return directory.list(delivery_, handler); }));
  }

  Leases list(const std::string& selector) {
    if (!flags_.all_namespaces) {
      return list_from(*chosen_leases(*store_, {.selector = selector}));
    }
#if LEASEHOLD_HAS_NOMAD
    if (auto* variables = dynamic_cast<nomad::VariableDirectory*>(all_.get())) {
      return list_each_namespace(*variables, selector);
    }
#endif
    LeaseDirectory everywhere{Client{io_.get_executor(), load_config(common_.source), common_.logger},
                              {.labels = selector, .all_namespaces = true}};
    return list_from(everywhere);
  }

#if LEASEHOLD_HAS_NOMAD
  Leases list_each_namespace(nomad::VariableDirectory& variables, const std::string& selector) {
    const auto namespaces = detail::await<std::variant<std::set<std::string>, core::Failure>>(
        io_, [&](const auto& handler) { return variables.find_namespaces(delivery_, handler); });
    if (const auto* failure = std::get_if<core::Failure>(&namespaces)) {
      throw Error{failure->code, failure->diagnostic};
    }
    Leases all;
    for (const std::string& each : std::get<0>(namespaces)) {
      CommonFlags there = common_;
      there.source.namespace_name = each;
      const auto store = chosen_store(there).open({io_.get_executor(), common_.logger});
      for (auto& [name, lease] : list_from(*chosen_leases(*store, {.selector = selector}))) {
        all[std::string{each}.append("/").append(name)] = std::move(lease);
      }
    }
    return all;
  }
#endif

  void add_candidates(Survey& found) {
    const auto directory = chosen_leases(*store_, flags_.choice);
    auto* leases = dynamic_cast<LeaseDirectory*>(directory.get());
    if (leases == nullptr || found.chosen.empty() || flags_.all_namespaces) {
      return;
    }
    const auto answer = detail::await<std::variant<std::vector<LeaseCandidate>, core::Failure>>(
        io_, [&](const auto& handler) { return leases->list_candidates(delivery_, handler); });
    if (const auto* failure = std::get_if<core::Failure>(&answer)) {
      // Only a Lease that the server has granted has a strategy.
      if (std::ranges::any_of(found.leases, [](const auto& each) { return each.second.spec.strategy.has_value(); }) &&
          failure->code != Errc::coordination_unavailable) {
        complain("no candidates are shown, since " + failure->diagnostic);
      }
      return;
    }
    for (const LeaseCandidate& candidate : std::get<0>(answer)) {
      found.candidates[candidate.lease_name].push_back(candidate);
    }
  }

  std::optional<std::string> region() {
#if LEASEHOLD_HAS_NOMAD
    if (auto* variables = dynamic_cast<nomad::VariableDirectory*>(all_.get())) {
      const auto regions = detail::await<std::vector<std::string>>(
          io_, [&](const auto& handler) { return variables->find_regions(delivery_, handler); });
      if (regions.size() > 1) {
        complain("these are the Leases of the agent's own region. Set NOMAD_REGION to name it, or to see another's.");
      }
      return regions.size() == 1 ? regions.front() : "";
    }
#endif
    return std::nullopt;
  }

  const CommonFlags& common_;
  const StatusFlags& flags_;
  core::Delivery delivery_{.timeout = flags_.timeout, .awaits_login = true};
  boost::asio::io_context io_;
  std::shared_ptr<Store> store_ = existing_store(common_).open({io_.get_executor(), common_.logger});
  std::unique_ptr<Directory> all_ = store_->directory({});
  Operation ready_ = all_->keep_ready();
};

}  // namespace

Survey survey(const CommonFlags& common, const StatusFlags& flags) { return Surveyor{common, flags}.run(); }

}  // namespace leasehold::cli
