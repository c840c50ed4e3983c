#pragma once

#include "process.hpp"

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace bench {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// In milliseconds, unless a name says otherwise.
using Samples = std::vector<double>;

double milliseconds(Clock::duration time);
double median(Samples samples);
/// To three figures.
std::string figure(double value);
/// The median, the worst case and the count.
std::string summary(const Samples& samples);

/// Prints one row of a Markdown table.
void row(const std::vector<std::string>& cells);
void heading(const std::string& title, const std::vector<std::string>& columns);
std::string verdict(bool met);

/// For the tables that compare this build with release 0.2.0. With an `aim`, that is the highest ratio that meets it.
void heading_beside_last_release(const std::string& title);
void row_beside_last_release(const std::string& measure, double old_value, double new_value, const std::string& unit,
                             double aim = 0);

/// Throws `otherwise` unless `condition` comes to hold. It looks seldom, so as not to disturb what is measured.
void await(const std::function<bool()>& condition, const std::string& otherwise, std::chrono::seconds limit = 120s);

/// A number from /proc/ID/status.
double status_of(const test::Process& process, const std::string& field);
double cpu_milliseconds_of(const test::Process& process);

/// Draws each series as dots on one logarithmic axis.
std::string chart_of(const std::vector<std::pair<std::string, Samples>>& series);

}  // namespace bench
