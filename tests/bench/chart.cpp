#include "report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

namespace bench {

std::string chart_of(const std::vector<std::pair<std::string, Samples>>& series) {
  const auto x_of = [](double time_ms) {
    return std::lround(190 + 125 * std::log10(std::clamp(time_ms, 1.0, 10'000.0)));
  };
  const auto bottom = 45 + 45 * series.size();
  std::ostringstream svg;
  svg << R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 )" << bottom + 30
      << R"(" font-family="sans-serif" font-size="13">)" << '\n'
      << R"(<rect width="100%" height="100%" fill="white"/>)" << '\n'
      << R"(<text x="12" y="24" font-size="15">From stopping the leader to the next one leading: each run, and the median</text>)"
      << '\n';
  double tick_ms = 1;
  for (const char* label : {"1 ms", "10 ms", "100 ms", "1 s", "10 s"}) {
    svg << "<path d=\"M" << x_of(tick_ms) << " 40V" << bottom << R"(" stroke="#ddd"/><text x=")" << x_of(tick_ms)
        << "\" y=\"" << bottom + 18 << R"(" text-anchor="middle" fill="#555">)" << label << "</text>\n";
    tick_ms *= 10;
  }
  constexpr std::array colours{"#666666", "#0072b2", "#56b4e9", "#d55e00"};
  for (std::size_t line = 0; line < series.size(); ++line) {
    const auto& [name, samples] = series[line];
    const auto y = 65 + 45 * line;
    svg << R"(<text x="12" y=")" << y - 2 << "\">" << name << R"(</text><text x="12" y=")" << y + 13
        << R"(" font-weight="bold">)" << figure(median(samples)) << " ms</text>\n<g fill=\""
        << colours.at(line % colours.size()) << R"(" fill-opacity="0.55">)";
    for (std::size_t index = 0; index < samples.size(); ++index) {
      svg << "<circle cx=\"" << x_of(samples[index]) << "\" cy=\"" << y - 10 + index * 7 % 21 << R"(" r="3"/>)";
    }
    svg << "</g>\n<path d=\"M" << x_of(median(samples)) << ' ' << y - 16 << R"(v32" stroke="black" stroke-width="2"/>)"
        << '\n';
  }
  return svg.str() + "</svg>\n";
}

}  // namespace bench
