#include "present/report/verdict_data.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "base/time.hpp"
#include "census/slow_sms.hpp"
#include "fleet/peers/slow.hpp"
#include "present/report/headline.hpp"
#include "present/report/packed_table.hpp"

namespace gpucensus::present {
namespace {

using nlohmann::json;

// Beside the audit's names for health: what only the earlier census has.
constexpr std::string_view gone_health = "gone";

std::vector<Cell> health_cells(const std::vector<audit::Standing>& standings) {
  std::vector<Cell> cells;
  cells.reserve(standings.size());
  for (const audit::Standing standing : standings) cells.emplace_back(name_of(standing.health));
  return cells;
}

json findings_data(const std::vector<audit::Finding>& found, const ReportContent& content,
                   const Roster& roster) {
  const std::size_t census_nodes = content.census.nodes.rows();
  json findings = json::array();
  for (const audit::Finding& finding : found) {
    Rows nodes = finding.node_rows;
    // A node that the census lacks has only its name.
    if (!content.audit.absent_nodes.empty()) {
      for (const std::string& name : finding.nodes) {
        if (const std::size_t node = roster.find_node(name); node != none && node >= census_nodes)
          nodes.push_back(node);
      }
    }
    findings.push_back({{"rule", finding.rule},
                        {"severity", finding.waived ? "waived" : name_of(finding.severity)},
                        {"change", name_of(finding.change)},
                        {"since", printable(day_of(finding.since))},
                        {"place", printable(finding.place)},
                        {"message", printable(finding.message)},
                        {"remedy", printable(finding.remedy)},
                        {"nodes", nodes},
                        {"devices", finding.device_rows}});
  }
  return findings;
}

// [first, end] pairs.
json row_ranges(Rows rows) {
  std::sort(rows.begin(), rows.end());
  std::vector<std::array<std::size_t, 2>> ranges;
  for (const std::size_t row : rows) {
    if (ranges.empty() || ranges.back()[1] < row) ranges.push_back({row, row});
    ranges.back()[1] = row + 1;
  }
  return ranges;
}

json skipped_data(const std::vector<audit::Skipped>& rules) {
  json entries = json::array();
  for (const audit::Skipped& skipped : rules) {
    entries.push_back({{"rule", skipped.rule},
                       {"reason", printable(skipped.reason)},
                       {"nodeRanges", row_ranges(skipped.node_rows)},
                       {"deviceRanges", row_ranges(skipped.device_rows)}});
  }
  return entries;
}

// web/figures.js describes a figure.
json figure_data(const audit::Result& result, ColumnId column) {
  json groups = json::array();
  std::vector<Cell> group_of(result.devices.size(), Cell(-1));
  Rows slow;
  for (const audit::Spread& spread : result.spreads) {
    if (spread.column != column) continue;
    for (const std::size_t row : spread.rows) group_of[row] = groups.size();
    slow.insert(slow.end(), spread.slow.begin(), spread.slow.end());
    groups.push_back({{"label", printable(spread.label)},
                      {"median", spread.median},
                      {"tooFew", spread.outcome == audit::Spread::Outcome::too_few},
                      {"split", spread.outcome == audit::Spread::Outcome::split}});
  }
  return {{"column", column.name}, {"groups", groups}, {"groupOf", pack_values(group_of)}, {"slow", slow}};
}

json figures_data(const audit::Result& result) {
  std::set<ColumnId> columns;
  for (const audit::Spread& spread : result.spreads) {
    if (spread.column.table == TableKind::devices) columns.insert(spread.column);
  }
  json figures = json::array();
  for (const ColumnId column : columns) figures.push_back(figure_data(result, column));
  return figures;
}

// By device row, where there are any. Only a GPU with a finding can have some.
json slow_sms_data(const Census& census, const audit::Result& result) {
  std::set<std::size_t> suspects;
  for (const audit::Finding& finding : result.findings)
    suspects.insert(finding.device_rows.begin(), finding.device_rows.end());
  json by_row = json::object();
  for (const std::size_t row : suspects) {
    const SlowSms slow = find_slow_sms(census, row, result.slow_sm_percent);
    if (!slow.all.empty()) by_row[std::to_string(row)] = slow.all;
  }
  return by_row;
}

}  // namespace

json verdict_data(const ReportContent& content, const Roster& roster) {
  const audit::Result& result = content.audit;
  std::vector<Cell> nodes = health_cells(result.nodes), devices = health_cells(result.devices);
  for (const auto& health : roster.added_node_health)
    nodes.emplace_back(health ? name_of(*health) : gone_health);
  devices.resize(roster.card_of.size(), gone_health);
  const Headline headline = make_headline(result, roster);

  json data{{"headline", {{"tone", headline.tone}, {"text", headline.text}}},
            {"gpusChecked", result.gpu_counts.by_coverage},
            {"passed", result.passed}};
  data["nodeHealth"] = pack_values(nodes);
  data["deviceHealth"] = pack_values(devices);
  data["findings"] = findings_data(result.findings, content, roster);
  data["cleared"] = findings_data(result.cleared, content, roster);
  data["skipped"] = skipped_data(result.skipped);
  data["partlySkipped"] = skipped_data(result.partly_skipped);
  data["figures"] = figures_data(result);
  data["slowSms"] = slow_sms_data(content.census, result);
  return data;
}

}  // namespace gpucensus::present
