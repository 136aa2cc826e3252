#include "present/report/load_chart.hpp"

#include <fmt/format.h>
#include <cmath>
#include <map>
#include "base/text.hpp"
#include "census/cell_text.hpp"

namespace gpucensus::present {
namespace {

constexpr double panel_width = 140, panel_height = 44;

// Higher for a graver reason: 1 for the power cap, 2 for heat or a brake.
double level_of_reasons(std::int64_t reasons) {
  return (reasons & 0xE8) != 0 ? 2 : (reasons & 0x4) != 0 ? 1 : 0;
}

std::string describe_range(double lowest, double highest, std::string_view units) {
  if (std::round(lowest) == std::round(highest)) return fmt::format("{:.0f} {}", highest, units);
  return fmt::format("{:.0f} to {:.0f} {}", lowest, highest, units);
}

LoadChart::Panel make_panel(const NodeTable& samples, const std::vector<Rows>& lines, ColumnId column,
                            std::string_view title, double seconds) {
  const bool of_reasons = column == sample::clock_event_reasons;
  const auto value_of = [&](std::size_t row) {
    return of_reasons ? level_of_reasons(samples[column].integer(row).value_or(0))
                      : samples[column].number(row).value_or(0);
  };
  double lowest = HUGE_VAL, highest = of_reasons ? 2 : 0;
  std::int64_t reasons = 0;
  for (const Rows& rows : lines) {
    for (const std::size_t row : rows) {
      if (!samples[column].has(row)) continue;
      lowest = std::min(lowest, of_reasons ? 0 : value_of(row));
      highest = std::max(highest, value_of(row));
      if (of_reasons) reasons |= samples[column].integer(row).value_or(0);
    }
  }
  const std::string range = lowest > highest ? "not read"
                            : of_reasons     ? std::array{"never", "for power", "for heat or by a brake"}.at(
                                                   static_cast<std::size_t>(level_of_reasons(reasons)))
                                         : describe_range(lowest, highest, info_of(column).units);
  LoadChart::Panel panel{std::string(title), range, {}};
  // A small scatter must not look like a fault.
  const double span = std::max({highest - lowest, 0.2 * highest, 1.0});
  for (const Rows& rows : lines) {
    std::string& points = panel.lines.emplace_back();
    for (const std::size_t row : rows) {
      if (samples[column].has(row))
        points += fmt::format("{:.1f},{:.0f} ",
                              panel_width * samples[sample::second].number(row).value_or(0) / seconds,
                              panel_height * (highest - value_of(row)) / span);
    }
  }
  return panel;
}

}  // namespace

LoadChart make_load_chart(const Census& census, std::size_t node) {
  const NodeTable& samples = census.table(TableKind::samples);
  std::map<std::string_view, Rows> by_uuid;
  double seconds = 0;
  for (const std::size_t row : samples.rows_of(node)) {
    by_uuid[samples[sample::uuid].text(row)].push_back(row);
    seconds = std::max(seconds, samples[sample::second].number(row).value_or(0));
  }
  std::vector<Rows> lines;
  LoadChart chart;
  for (const std::size_t row : census.devices_of(node)) {
    const auto found = by_uuid.find(census[device::uuid].text(row));
    if (found == by_uuid.end()) continue;
    chart.addresses.push_back(printable(census[device::pci_address].text(row)));
    lines.push_back(std::move(found->second));
  }
  if (lines.empty() || seconds <= 0) return {};
  chart.period = fmt::format("0 to {:.0f} s", seconds);
  for (const auto& [column, title] : {std::pair(sample::sm_clock, "SM clock"),
                                      {sample::power_draw, "Power"},
                                      {sample::temperature, "Temperature"},
                                      {sample::tensor_rate, "Tensor rate"},
                                      {sample::clock_event_reasons, "Clocks lowered"}}) {
    chart.panels.push_back(make_panel(samples, lines, column, title, seconds));
  }
  return chart;
}

}  // namespace gpucensus::present
