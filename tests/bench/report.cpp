#include "report.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace bench {

double milliseconds(Clock::duration time) { return std::chrono::duration<double, std::milli>{time}.count(); }

double median(Samples samples) {
  std::ranges::sort(samples);
  return (samples.at(samples.size() / 2) + samples.at((samples.size() - 1) / 2)) / 2;
}

std::string figure(double value) {
  const int decimals = value < 10 ? 2 : static_cast<int>(value < 100);
  return (std::ostringstream{} << std::fixed << std::setprecision(decimals) << value).str();
}

std::string summary(const Samples& samples) {
  return figure(median(samples)) + " ms (worst " + figure(std::ranges::max(samples)) +
         ", n=" + std::to_string(samples.size()) + ")";
}

void row(const std::vector<std::string>& cells) {
  for (const auto& cell : cells) {
    std::cout << "| " << cell << ' ';
  }
  std::cout << "|\n" << std::flush;
}

void heading(const std::string& title, const std::vector<std::string>& columns) {
  std::cout << "\n### " << title << "\n\n";
  row(columns);
  row(std::vector<std::string>(columns.size(), "---"));
}

std::string verdict(bool met) { return met ? "met" : "MISSED"; }

void heading_beside_last_release(const std::string& title) {
  heading(title, {"measure", "0.2.0", "this build", "ratio", "aim"});
}

void row_beside_last_release(const std::string& measure, double old_value, double new_value, const std::string& unit,
                             double aim) {
  const double ratio = new_value / old_value;
  row({measure, figure(old_value) + " " + unit, figure(new_value) + " " + unit, figure(ratio),
       aim > 0 ? figure(aim) + ": " + verdict(ratio <= aim) : ""});
}

void await(const std::function<bool()>& condition, const std::string& otherwise, std::chrono::seconds limit) {
  const auto deadline = Clock::now() + limit;
  do {
    std::this_thread::sleep_for(200ms);
    if (Clock::now() > deadline) {
      throw std::runtime_error{otherwise};
    }
  } while (!condition());
}

double status_of(const test::Process& process, const std::string& field) {
  const auto text = test::read_file("/proc/" + std::to_string(process.id()) + "/status");
  return std::stod(text.substr(text.find("\n" + field + ":") + field.size() + 2));
}

double cpu_milliseconds_of(const test::Process& process) {
  return std::stod(test::read_file("/proc/" + std::to_string(process.id()) + "/schedstat")) / 1e6;
}

}  // namespace bench
