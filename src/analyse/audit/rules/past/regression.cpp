#include <fmt/ranges.h>
#include "analyse/audit/rule.hpp"
#include "census/cell_text.hpp"

namespace gpucensus::inline analyse::audit {
namespace {

// How far some cards' figures have fallen, in percent.
using Falls = std::map<ColumnId, std::vector<double>>;

// "driver_version changed from 570.86 to 580.65", for each setting that did.
std::string describe_changes(const Evidence& fleet, std::size_t row, const CardPast& past) {
  std::vector<std::string> changes;
  for (std::size_t place = 0; place < past.settings.size(); ++place) {
    const ColumnId column = setting_columns.at(place);
    const Cell now = fleet.census[column].cell(column.table == TableKind::nodes ? fleet.node_of[row] : row);
    if (now.present() && past.settings[place].present() && now != past.settings[place]) {
      changes.push_back(fmt::format("{} changed from {} to {}", column.name,
                                    format_cell(info_of(column), past.settings[place]),
                                    format_cell(info_of(column), now)));
    }
  }
  return fmt::to_string(fmt::join(changes, ", "));
}

std::string describe_falls(Falls& falls) {
  std::vector<std::string> parts;
  for (auto& [column, percents] : falls) {
    std::ranges::sort(percents);
    parts.push_back(fmt::format("{} by {:.0f}%", column.name, median_of_sorted(percents)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

void check_regression(const Evidence& fleet, Verdicts& verdicts) {
  if (!fleet.options.past) {
    verdicts.skipped_because = "needs --previous";
    return;
  }
  const double percent = fleet.limit(regression_percent);
  // Cards that slowed with the same change, or without any in the same figures, have one cause.
  std::map<std::pair<std::string, std::vector<ColumnId>>, std::pair<Rows, Falls>> groups;
  for (const std::size_t row : fleet.all_devices()) {
    const CardPast* const past = fleet.recall.card(row);
    std::map<ColumnId, double> fallen;
    bool was_compared = false;
    for (std::size_t place = 0; past && place < past->figures.size(); ++place) {
      const ColumnId column = figure_columns()[place];
      const Baseline& baseline = past->figures[place];
      const auto value =
          baseline.count > 0 ? comparable_figure(fleet.census, row, column, baseline) : std::nullopt;
      was_compared = was_compared || value;
      if (value && *value < lowest_sound_figure(fleet.census, row, column, baseline, percent))
        fallen[column] = 100 * (1 - *value / baseline.mean);
    }
    if (!was_compared && fleet.devices[device::read_bandwidth].has(row))
      verdicts.cannot_judge_device(row, "no earlier figures of {}", Lack::past);
    if (fallen.empty()) continue;
    const std::string changes = describe_changes(fleet, row, *past);
    std::vector<ColumnId> columns;
    for (const auto& entry : fallen) {
      if (changes.empty()) columns.push_back(entry.first);
    }
    auto& [rows, falls] = groups[{changes, columns}];
    rows.push_back(row);
    for (const auto& [column, fall] : fallen) falls[column].push_back(fall);
  }
  for (auto& [cause, group] : groups) {
    const std::string& changes = cause.first;
    verdicts
        .given[{Severity::warn,
                fmt::format("Slower than before: {}.{}", describe_falls(group.second),
                            changes.empty() ? "" : fmt::format(" Meanwhile, {}.", changes)),
                changes.empty()
                    ? ""
                    : "Undo the change on one node and measure again. If it is meant to stay, waive this."}]
        .add({{}, group.first});
  }
}

}  // namespace

Rule regression_rule() {
  return {.name = "regression",
          .basis = Basis::past,
          .explanation =
              "With `--previous`, warns of a card whose measured figures are below its own earlier ones, by "
              "more than those "
              "scattered. Cards that slowed together are one finding, which names the driver, VBIOS, power "
              "limit, ECC mode or "
              "kernel that changed with them.",
          .remedy = "Measure it again. If it stays slow, check its cooling and its power.",
          .thresholds = {regression_percent},
          .evidence = figure_columns(),
          .explained_by = {"device-status", "hardware-slowdown", "sm-slow", "low-memory-bandwidth",
                           "low-host-bandwidth", "memory-bandwidth", "host-bandwidth", "tensor-rate",
                           "sustained-clock", "pcie-width", "pcie-link", "pcie-generation", "power-limit",
                           "locked-clocks"},
          .check = check_regression};
}

}  // namespace gpucensus::analyse::audit
