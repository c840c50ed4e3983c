#include "run.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <limits>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

namespace simulator {
namespace {

constexpr std::uint64_t no_seed = std::numeric_limits<std::uint64_t>::max();
/// Enough to reach even the rarest case many times.
constexpr std::uint64_t seeds_for_full_coverage = 20'000;

class SeedRange {
 public:
  SeedRange(std::uint64_t first, std::uint64_t count) : first_{first}, count_{count}, next_{first} {}

  /// Returns the lowest seed that fails, or no_seed.
  std::uint64_t run_all() {
    {
      std::vector<std::jthread> workers;
      for (unsigned count = 0; count < std::max(1U, std::thread::hardware_concurrency()); ++count) {
        workers.emplace_back([this] { work(); });
      }
    }
    return failed_;
  }

  /// Returns false if a case that should have been reached was not.
  [[nodiscard]] bool report() const {
    std::cout << std::left << std::setw(52) << "case" << std::right << std::setw(12) << "times" << std::setw(12)
              << "seeds" << '\n';
    for (std::size_t index = 0; index < case_names.size(); ++index) {
      std::cout << std::left << std::setw(52) << case_names.at(index) << std::right << std::setw(12) << times_.at(index)
                << std::setw(12) << seeds_.at(index) << '\n';
    }
    std::cout << '\n'
              << std::left << std::setw(52) << "shards, while" << std::right << std::setw(12) << "served" << '\n';
    for (std::size_t index = 0; index < story_names.size(); ++index) {
      const auto [served, all] = service_.at(index);
      std::cout << std::left << std::setw(52) << story_names.at(index) << std::right << std::setw(10) << std::fixed
                << std::setprecision(2) << 100 * static_cast<double>(served) / std::max(1.0, static_cast<double>(all))
                << " %\n";
    }
    return count_ < seeds_for_full_coverage || std::ranges::count(times_, 0U) == 0;
  }

 private:
  void work() {
    for (auto seed = next_++; seed - first_ < count_ && seed < failed_; seed = next_++) {
      const Result result = run(seed, false);
      const std::scoped_lock lock{mutex_};
      if (result.violation) {
        failed_ = std::min(failed_.load(), seed);
      }
      for (std::size_t index = 0; index < case_names.size(); ++index) {
        times_.at(index) += result.coverage.at(index);
        seeds_.at(index) += result.coverage.at(index) > 0 ? 1U : 0U;
      }
      for (std::size_t index = 0; index < story_names.size(); ++index) {
        service_.at(index)[0] += result.service.at(index)[0];
        service_.at(index)[1] += result.service.at(index)[1];
      }
      if (const auto now = std::chrono::steady_clock::now(); now - last_progress_ > std::chrono::seconds{5}) {
        last_progress_ = now;
        std::cerr << seed - first_ << " of " << count_ << " seeds\n";
      }
    }
  }

  std::uint64_t first_;
  std::uint64_t count_;
  std::atomic<std::uint64_t> next_;
  std::atomic<std::uint64_t> failed_ = no_seed;
  std::mutex mutex_;
  Coverage times_{};
  Coverage seeds_{};
  Service service_{};
  std::chrono::steady_clock::time_point last_progress_ = std::chrono::steady_clock::now();
};

int replay(std::uint64_t seed) {
  const Result result = run(seed, true);
  std::cout << result.timeline << "seed " << seed << ": " << result.violation.value_or("holds") << '\n';
  if (result.violation) {
    std::cout << "Replay it with: ./dev simulate --seed " << seed << '\n';
  }
  return result.violation ? 1 : 0;
}

int run_many(std::uint64_t first, std::uint64_t count) {
  if (run(first, true).timeline != run(first, true).timeline) {
    std::cout << "seed " << first << " does not replay the same way twice\n";
    return 1;
  }
  SeedRange seeds{first, count};
  if (const auto failed = seeds.run_all(); failed != no_seed) {
    replay(failed);
    return 1;
  }
  if (!seeds.report()) {
    std::cout << "A case was never reached, so these seeds prove less than they should.\n";
    return 1;
  }
  std::cout << "All " << count << " seeds from " << first << " hold.\n";
  return 0;
}

int run_command(std::span<char*> words) {
  std::uint64_t count = seeds_for_full_coverage;
  std::uint64_t first = 1;
  std::uint64_t seed = no_seed;
  for (std::size_t index = 1; index < words.size(); ++index) {
    std::uint64_t* target = &count;
    std::string_view word = words[index];
    if ((word == "--from" || word == "--seed") && index + 1 < words.size()) {
      target = word == "--from" ? &first : &seed;
      word = words[++index];
    }
    const auto [end, error] = std::from_chars(word.begin(), word.end(), *target);
    if (error != std::errc{} || end != word.end()) {
      std::cerr << "usage: ./dev simulate [COUNT] [--from FIRST_SEED] | --seed SEED\n";
      return 2;
    }
  }
  return seed == no_seed ? run_many(first, count) : replay(seed);
}

}  // namespace
}  // namespace simulator

int main(int count, char** words) { return simulator::run_command({words, static_cast<std::size_t>(count)}); }
