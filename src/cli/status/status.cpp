#include <leasehold/report.hpp>

#include "common/commands.hpp"
#include "common/output.hpp"
#include "common/usage.hpp"
#include "status/group_output.hpp"
#include "status/history_output.hpp"
#include "status/survey.hpp"

#include <algorithm>
#include <map>

namespace leasehold::cli {
namespace {

Json ticks_of(const DoneTick& last) {
  return {
      {"last_tick", utc_time(last.tick)}, {"outcome", to_string(last.outcome)}, {"next_tick", utc_time(last.next())}};
}

bool is_amiss(const RecipeReport& recipe) {
  return recipe.state == RecipeReport::State::degraded || recipe.state == RecipeReport::State::down;
}

/// With -A, a name also has its namespace.
std::string own_name(const std::string& name) { return name.substr(name.find('/') + 1); }

Json with_namespace(const std::string& name, Json entry) {
  if (own_name(name) != name) {
    entry["namespace"] = name.substr(0, name.find('/'));
  }
  return entry;
}

Json recipe_json(const RecipeReport& recipe) {
  Json holders = Json::array();
  for (const RecipeReport::Holder& each : recipe.holders) {
    holders.push_back(
        {{"identity", each.identity}, {"lease", own_name(each.lease)}, {"alive", each.alive}, {"shards", each.shards}});
  }
  Json leases = Json::array();
  std::ranges::transform(recipe.leases, std::back_inserter(leases), own_name);
  return with_namespace(
      recipe.name, {{"kind", to_string(recipe.kind)},
                    {"name", own_name(recipe.name)},
                    {"state", to_string(recipe.state)},
                    {"summary", recipe.summary},
                    {"notes", recipe.notes},
                    {"count", recipe.count},
                    {"served", recipe.served},
                    {"holders", holders},
                    {"leases", leases},
                    {"schedule", recipe.last_tick ? ticks_of(*recipe.last_tick) : Json()},
                    {"long_wait_until", recipe.long_wait_until ? Json(utc_time(*recipe.long_wait_until)) : Json()}});
}

/// Entry by entry, since a whole tree would take several times the memory.
std::string as_json(const Survey& found) {
  const auto append = [](std::string& list, const Json& entry) {
    list += (list.empty() ? "" : ",") + to_line(entry);
    list.pop_back();
  };
  std::string recipes;
  std::map<std::string_view, const RecipeReport*> recipe_of;
  for (const RecipeReport& recipe : found.recipes) {
    append(recipes, recipe_json(recipe));
    std::ranges::for_each(recipe.leases, [&](const std::string& name) { recipe_of[name] = &recipe; });
  }
  std::string leases;
  for (const std::string& name : found.chosen) {
    const auto candidates = found.candidates.contains(name) ? found.candidates.at(name) : Candidates::mapped_type{};
    Json entry = with_namespace(name, lease_json(own_name(name), found.leases.at(name), candidates));
    add_group(name, found.leases.at(name), *recipe_of.at(name), entry);
    append(leases, entry);
  }
  std::string region;
  if (found.region) {
    append(region, *found.region);
  }
  return R"({"leases":[)" + leases + R"(],"recipes":[)" + recipes + "]" + (found.region ? R"(,"region":)" : "") +
         region + "}\n";
}

std::string recipes_table(const Survey& found, bool all_namespaces) {
  std::vector<Row> rows{{{"NAME", "KIND", "STATE", "SUMMARY"}, Colour::bold}};
  std::string notes;
  for (const RecipeReport& recipe : found.recipes) {
    const auto colour = recipe.state == RecipeReport::State::ok ? std::optional{Colour::green} : std::nullopt;
    rows.push_back({{shown(own_name(recipe.name)), std::string{to_string(recipe.kind)},
                     std::string{to_string(recipe.state)}, recipe.summary},
                    is_amiss(recipe) ? Colour::yellow : colour});
    if (all_namespaces) {
      rows.back().cells.insert(rows.back().cells.begin(), shown(recipe.name.substr(0, recipe.name.find('/'))));
    }
    for (const std::string& note : recipe.notes) {
      notes.append(shown(recipe.name)).append(": ").append(note).append("\n");
    }
  }
  if (all_namespaces) {
    rows.front().cells.insert(rows.front().cells.begin(), "NAMESPACE");
  }
  for (Row& row : rows) {
    if (found.region) {
      row.cells.push_back(&row == &rows.front() ? "REGION" : shown(*found.region));
    }
  }
  return aligned(std::move(rows)) + (notes.empty() ? "" : "\n") + notes;
}

std::string details_of(const RecipeReport& recipe, const Survey& found) {
  if (recipe.kind == RecipeReport::Kind::shards) {
    return members_table(recipe, found.leases);
  }
  std::string text = leases_table(recipe, found.leases, found.candidates);
  for (const std::string& name : recipe.leases) {
    if (recipe.leases.size() == 1 || found.chosen == std::vector{name}) {
      text += done_keys_line(name, found.leases.at(name)) + history_table(found.leases.at(name));
    }
  }
  return text;
}

}  // namespace

Exit execute(const CommonFlags& common, const StatusFlags& flags) {
  check_choice(common, flags.choice);
  check_above_zero("--request-timeout", flags.timeout);
  if (flags.all_namespaces && common.backend == Backend::file) {
    throw Error{Errc::invalid_options, "the file store has no namespaces. Leave -A out."};
  }
  const Survey found = survey(common, flags);
  if (found.recipes.empty() && !flags.choice.name.empty()) {
    throw Error{Errc::rejected, "there is no Lease " + (flags.all_namespaces ? flags.choice.name + " in " : "") +
                                    found.place +
                                    ", and no semaphore of that name. Check the name, and where it is kept."};
  }
  if (common.output == Output::json) {
    print(as_json(found));
  } else if (found.recipes.empty()) {
    complain("there are no Leases in " + found.place +
             (found.region.value_or("").empty() ? "" : ", in the region " + shown(*found.region)));
  } else {
    print(recipes_table(found, flags.all_namespaces));
    for (const RecipeReport& recipe : flags.choice.name.empty() ? std::vector<RecipeReport>{} : found.recipes) {
      print(details_of(recipe, found));
    }
  }
  return flags.checks && std::ranges::any_of(found.recipes, is_amiss) ? Exit::failed : Exit::done;
}

}  // namespace leasehold::cli
