#include "present/terminal/audit_format.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace gpucensus::present {
namespace {

using namespace audit;

// One row for each reason, with the rules that share it.
void add_skipped_rows(std::vector<GridRow>& rows, std::string_view label,
                      const std::vector<Skipped>& skipped) {
  std::map<std::string_view, std::size_t> row_of;
  for (const Skipped& entry : skipped) {
    const auto [found, added] = row_of.try_emplace(entry.reason, rows.size());
    if (added) rows.push_back({{fmt::format("{} ({}):", label, entry.reason)}, Tone::faint});
    rows[found->second].cells[0] += (added ? " " : ", ") + entry.rule;
  }
}

// "Not checked: 9 rules need a scan with --measure, ..."; empty if nothing is to be had.
std::string describe_gaps(const Result& result) {
  constexpr std::array wants{"a scan with --measure", "a scan as root", "like nodes to compare with",
                             "data that could not be read", "an earlier scan with --measure"};
  std::array<std::set<std::string_view>, wants.size()> rules;
  for (const auto* list : {&result.skipped, &result.partly_skipped}) {
    for (const Skipped& entry : *list) {
      if (entry.reason.ends_with("with --measure")) {
        rules[0].insert(entry.rule);
      } else if (entry.lack == Lack::past) {
        rules[4].insert(entry.rule);
      } else if (entry.lack != Lack::request || entry.reason.starts_with("no peers")) {
        rules[entry.lack == Lack::access ? 1 : entry.lack == Lack::data ? 3 : 2].insert(entry.rule);
      }
    }
  }
  std::vector<std::string> parts;
  for (std::size_t want = 0; want < wants.size(); ++want) {
    const std::size_t count = rules.at(want).size();
    if (count > 0)
      parts.push_back(fmt::format("{} {} {}", parts.empty() ? counted(count, "rule") : std::to_string(count),
                                  count == 1 ? "needs" : "need", wants.at(want)));
  }
  return parts.empty() ? "" : fmt::format("Not checked: {}. --verbose says which.", fmt::join(parts, ", "));
}

GridRow finding_row(const Finding& finding) {
  constexpr std::array labels{"FAIL", "WARN", "INFO"};
  constexpr std::array tones{Tone::bad, Tone::warning, Tone::plain};
  const auto level = static_cast<std::size_t>(finding.severity);
  const std::string_view day = day_of(finding.since);
  if (finding.change == Novelty::cleared)
    return {
        {"OK", "cleared", finding.rule, fmt::format("{}  Since {}: {}", finding.place, day, finding.message)},
        Tone::good};
  // One cell, so that a finding stays one line for grep.
  const bool is_old = finding.change == Novelty::worse || finding.change == Novelty::same;
  GridRow row{{labels.at(level), finding.rule,
               fmt::format("{}  {}{}  {}", finding.place, is_old ? fmt::format("Since {}: ", day) : "",
                           finding.message, finding.remedy)},
              tones.at(level)};
  if (finding.change != Novelty::unknown) row.cells.emplace(row.cells.begin() + 1, name_of(finding.change));
  return row;
}

Json to_json(const Finding& finding) {
  Json object{{"rule", finding.rule},     {"severity", name_of(finding.severity)},
              {"nodes", finding.nodes},   {"devices", finding.devices},
              {"place", finding.place},   {"message", finding.message},
              {"remedy", finding.remedy}, {"concern", name_of(finding.concern)},
              {"waived", finding.waived}};
  if (finding.change != Novelty::unknown)
    object.update({{"change", name_of(finding.change)}, {"since", finding.since}});
  return object;
}

Json to_json(const Counts& counts) {
  return {{"full", counts.of(Coverage::full)},
          {"partial", counts.of(Coverage::partial)},
          {"none", counts.of(Coverage::none)}};
}

Json to_json(const Skipped& skipped) { return {{"rule", skipped.rule}, {"reason", skipped.reason}}; }

template <class Item>
Json to_json(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(to_json(item));
  return list;
}

}  // namespace

std::string format_findings(const audit::Result& result, const Style& style, std::size_t most) {
  std::vector<GridRow> rows;
  for (const Finding& finding : std::span(result.findings).first(std::min(most, result.findings.size())))
    rows.push_back(finding_row(finding));
  const std::size_t left_out = result.findings.size() - rows.size();
  for (const Finding& finding : result.cleared) rows.push_back(finding_row(finding));
  return format_grid(rows, style) +
         (left_out == 0 ? "" : fmt::format("… and {} more; `gpucensus audit` lists them all.\n", left_out));
}

std::string format_totals(const audit::Result& result) {
  return fmt::format("{}, {}, {}; {} passed, {} skipped", counted(result.count(Severity::fail), "failure"),
                     counted(result.count(Severity::warn), "warning"),
                     counted(result.count(Severity::info), "note"), counted(result.passed.size(), "rule"),
                     result.skipped_rules());
}

std::string format_coverage(const audit::Result& result) {
  const Counts& gpus = result.gpu_counts;
  const std::size_t unread = result.node_counts.of(Coverage::none);
  return fmt::format(
      "{} checked in full, {} in part, {} not at all{}", counted(gpus.of(Coverage::full), "GPU"),
      gpus.of(Coverage::partial), gpus.of(Coverage::none),
      unread == 0
          ? ""
          : fmt::format("; {} of {} not checked", unread, counted(result.node_counts.total(), "node")));
}

std::string format_text(const audit::Result& result, const Style& style, bool verbose) {
  std::vector<GridRow> rows;
  for (const std::string& remark : result.remarks) rows.push_back({{remark}});
  if (verbose) {
    add_skipped_rows(rows, "Skipped", result.skipped);
    add_skipped_rows(rows, "Partly skipped", result.partly_skipped);
  } else if (const std::string gaps = describe_gaps(result); !gaps.empty()) {
    rows.push_back({{gaps}, Tone::faint});
  }
  const bool all_healthy = result.node_counts.of(Health::healthy) == result.node_counts.total();
  for (const std::string& line : {format_coverage(result), format_totals(result)})
    rows.push_back({{line + "."}, all_healthy ? Tone::good : Tone::heading});
  return format_findings(result, style) + (result.findings.empty() && result.cleared.empty() ? "" : "\n") +
         format_grid(rows, style);
}

std::string format_json(const audit::Result& result) {
  Json document{{"findings", to_json(result.findings)},
                {"skipped", to_json(result.skipped)},
                {"partly_skipped", to_json(result.partly_skipped)},
                {"passed", result.passed},
                {"coverage", {{"gpus", to_json(result.gpu_counts)}, {"nodes", to_json(result.node_counts)}}}};
  if (result.lessons) document["cleared"] = to_json(result.cleared);
  if (!result.remarks.empty()) document["remarks"] = result.remarks;
  return json_document(document);
}

}  // namespace gpucensus::present
