#include "analyse/rma/sheet.hpp"

#include <fmt/format.h>

#include "analyse/audit/words.hpp"
#include "analyse/rma/sections.hpp"
#include "base/text.hpp"
#include "census/column_set.hpp"
#include "fleet/selection/gpu_names.hpp"
#include "fleet/series/card_identity.hpp"

namespace gpucensus::inline analyse::rma {
namespace {

Mark mark_of(const audit::Finding& finding) {
  if (finding.waived) return Mark::waived;
  if (finding.severity == audit::Severity::info) return Mark::info;
  return finding.severity == audit::Severity::fail ? Mark::fail : Mark::warn;
}

}  // namespace

bool reads_earlier(TableKind table, const ColumnInfo& column) {
  static const ColumnSet named =
      ColumnSet().add(identity_columns()).add(evidence_columns()).add(card_identity_columns());
  return table == TableKind::nodes || table == TableKind::xids || named.contains(column) ||
         (table == TableKind::devices && column.column_class == ColumnClass::counter);
}

SheetMaker::SheetMaker(const Census& census, const audit::Result& audit) : census_(census), audit_(audit) {
  for (std::size_t index = 0; index < audit.findings.size(); ++index) {
    const audit::Finding& finding = audit.findings[index];
    if (finding.concern != audit::Concern::card && finding.concern != audit::Concern::slot) continue;
    for (const std::size_t row : finding.device_rows) findings_.emplace(row, index);
  }
}

Section SheetMaker::findings_of(const Card& card) const {
  Section section{"Findings", Layout::remarks};
  if (card.gone) return section;
  // Each finding, with the card's rows that it is on.
  std::map<std::size_t, Rows> own;
  for (const std::size_t row : card.latest().rows()) {
    for (auto [entry, end] = findings_.equal_range(row); entry != end; ++entry)
      own[entry->second].push_back(row);
  }
  for (const auto& [index, rows] : own) {
    const audit::Finding& finding = audit_.findings[index];
    const std::string part = rows.size() == 1 ? part_prefix(card.latest(), rows.front()) : "";
    // The audit joins like findings, and then gives the range of their figures. Its remedy, and the reason
    // for a waiver, are not the vendor's.
    const std::size_t others = finding.device_rows.size() - rows.size();
    const std::string note =
        others == 0 ? "" : fmt::format("This also covers {}.", counted(others, "other device"));
    const std::string message = finding.message.substr(0, finding.message.find(audit::waiver_mark));
    section.lines.push_back({printable(finding.rule), part + printable(message), note, mark_of(finding)});
  }
  if (!own.empty()) return section;
  constexpr std::array by_coverage{"The audit found nothing on this card.",
                                   "The audit found nothing on this card, but could check it only in part.",
                                   "The audit could not check this card."};
  section.note = by_coverage.at(static_cast<std::size_t>(audit_.devices[card.latest().row].coverage));
  return section;
}

Sheet SheetMaker::make(const Card& card) const {
  Sheet sheet;
  for (const auto section : {card_section, place_section, criteria_section})
    sheet.push_back(section(card, census_));
  CounterSections counters = counter_sections(card, census_);
  sheet.push_back(std::move(counters.counts));
  sheet.push_back(findings_of(card));
  for (const auto section : {xid_section, tests_section}) sheet.push_back(section(card, census_));
  sheet.push_back(std::move(counters.zeros));
  return sheet;
}

}  // namespace gpucensus::analyse::rma
