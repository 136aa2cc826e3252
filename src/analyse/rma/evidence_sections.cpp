#include <fmt/ranges.h>

#include <set>

#include "analyse/audit/replacement.hpp"
#include "analyse/audit/words.hpp"
#include "analyse/rma/sections.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "census/events/xid_line.hpp"

namespace gpucensus::inline analyse::rma {
namespace {

// With a space after each comma, where a long list can wrap.
std::string spaced(std::string_view list) {
  return printable(fmt::to_string(fmt::join(split(list, ','), ", ")));
}

// "GPC 2: 41 (TPC 3), 44 (TPC 5); GPC 3: ...", or ranges of smids where the die is not known.
std::string wrong_sms(const Census& census, std::size_t row) {
  const SmMatrix &passed = census.sms[sm::passed], &gpc = census.sms[sm::gpc], &tpc = census.sms[sm::tpc];
  std::vector<int> smids;
  std::map<std::int32_t, std::vector<std::string>> by_gpc;
  for (std::size_t smid = 0; smid < passed.width(); ++smid) {
    if (passed.at(row, smid) != 0) continue;
    smids.push_back(static_cast<int>(smid));
    by_gpc[gpc.at(row, smid)].push_back(fmt::format("{} (TPC {})", smid, tpc.at(row, smid)));
  }
  if (by_gpc.contains(-1)) return spaced(fold_numbers(smids));
  std::string text;
  for (const auto& [number, sms] : by_gpc)
    text += fmt::format("{}GPC {}: {}", text.empty() ? "" : "; ", number, fmt::join(sms, ", "));
  return text;
}

void add_test_results(Section& section, const Sighting& seen, std::size_t row, const Census& now) {
  const Table& devices = seen.census->devices;
  const auto add = [&](std::string_view label, std::string value) {
    if (!value.empty())
      section.lines.push_back({part_prefix(seen, row).append(label), std::move(value), date_note(seen, now)});
  };
  if (const auto failed = devices[device::sms_failed].integer(row); failed > 0) {
    const std::string drawn = seen.census == &now ? wrong_sms(now, row) : "";
    add(fmt::format("{} computed wrongly, by smid", counted(failed.value_or(0), "SM")),
        drawn.empty() ? spaced(devices[device::failed_smids].text(row)) : drawn);
    add("Tests that they failed", spaced(devices[device::failed_sm_tests].text(row)));
  }
  const std::string_view addresses = devices[device::memory_error_addresses].text(row);
  if (addresses.empty()) return;
  const auto kept = std::ssize(split(addresses, ','));
  const std::int64_t errors = devices[device::memory_errors].integer(row).value_or(kept);
  add(errors > kept ? fmt::format("Bad addresses, the first {} of {}", kept, errors) : "Bad addresses",
      spaced(addresses));
}

// The rows that the log, or the scan, tied to the card's UUID. A row without one goes by its address, in
// the boot in which the card was seen there.
Rows xid_rows(const NodeTable& xids, std::size_t node, std::string_view uuid, std::string_view address,
              std::string_view boot) {
  Rows rows;
  for (const std::size_t row : xids.rows_of(node)) {
    const std::string_view named = xids[xid::uuid].text(row);
    if (named.empty() && xids[xid::boot_id].text(row) != boot) continue;
    if (named.empty() || uuid.empty() ? xids[xid::pci_address].text(row) == address : named == uuid)
      rows.push_back(row);
  }
  return rows;
}

Line xid_line(const NodeTable& xids, std::size_t row) {
  const auto count =
      static_cast<std::size_t>(std::max<std::int64_t>(1, xids[xid::count].integer(row).value_or(1)));
  const std::string_view first = xids[xid::first_time].text(row), last = xids[xid::last_time].text(row);
  std::string note = counted(count, "time");
  if (!first.empty() && first != last) note += ", first " + short_time(first);
  if (!last.empty()) note += (count == 1 ? ", " : ", last ") + short_time(last);
  if (xids[xid::reset_since].integer(row) == 1) note += "; reset since";
  const std::string_view message = xids[xid::message].text(row);
  return {is_fall_without_xid(message) ? "No Xid" : "Xid " + printable(xids[xid::xid].cell(row).to_string()),
          printable(message), note};
}

}  // namespace

std::vector<ColumnId> evidence_columns() {
  std::vector<ColumnId> columns{device::failed_smids, device::failed_sm_tests,
                                device::memory_error_addresses};
  for (const audit::Criterion& criterion : audit::replacement_criteria())
    columns.insert(columns.end(), criterion.columns.begin(), criterion.columns.end());
  return columns;
}

Section criteria_section(const Card& card, const Census& now) {
  Section section{"NVIDIA's criteria for replacement"};
  std::size_t met = 0, read = 0;
  for (const Sighting& seen : card.sightings) {
    const auto readings = audit::replacement_criteria(*seen.census, seen.row);
    for (std::size_t index = 0; index < readings.size(); ++index) {
      const audit::CriterionReading& reading = readings[index];
      if (index == section.lines.size())
        section.lines.push_back({std::string(reading.name), reading.value, "", Mark::lacking});
      Line& line = section.lines[index];
      if (line.mark != Mark::lacking || !reading.met) continue;
      ++read;
      met += *reading.met ? 1 : 0;
      std::string verdict = *reading.met ? "MET" : "not met";
      const bool is_count = audit::replacement_criteria()[index].limit.usual > 1;
      if (is_count) verdict += ": " + reading.value;
      line = {line.label, std::move(verdict), date_note(seen, now),
              *reading.met ? Mark::raised : Mark::plain};
    }
  }
  const auto is_dated = [](const Line& line) { return !line.note.empty(); };
  const std::string_view meets =
      std::ranges::any_of(section.lines, is_dated) ? "When last read, the card met" : "The card meets";
  section.note = read == 0  ? "None could be read."
                 : met == 0 ? fmt::format("{} none of the {} that it reports.", meets, read)
                            : fmt::format("{} {} of them.", meets, met);
  return section;
}

Section tests_section(const Card& card, const Census& now) {
  Section section{"Details", Layout::passages};
  const Sighting& latest = card.latest();
  for (const std::size_t row : card.gone ? Rows() : latest.rows()) {
    const std::string_view detail = audit::split_advice(now.devices[device::status_detail].text(row)).account;
    if (!detail.empty()) section.lines.push_back({part_prefix(latest, row) + "Status", printable(detail)});
  }
  // Only the last test counts: an older fault may have been mended.
  for (const Sighting& seen : card.sightings) {
    bool tested = false;
    for (const std::size_t row : seen.rows()) {
      add_test_results(section, seen, row, now);
      for (const ColumnId column : {device::sms_failed, device::memory_errors})
        tested = tested || seen.census->devices[column].has(row);
    }
    if (tested) break;
  }
  return section;
}

Section xid_section(const Card& card, const Census& now) {
  Section section{"Xids", Layout::passages};
  const std::string_view uuid = card.last_known(device::uuid);
  // A later census counts the same boot's Xids again.
  std::set<std::pair<std::string_view, Cell>> listed;
  bool was_read = false;
  const auto add_from = [&](const Census& census, std::size_t node, const Sighting& seen) {
    const NodeTable& xids = census.table(TableKind::xids);
    was_read = was_read || xids.was_read(node);
    for (const std::size_t row :
         xid_rows(xids, node, uuid, seen.text(device::pci_address), census[node::boot_id].text(node))) {
      if (listed.emplace(xids[xid::boot_id].text(row), xids[xid::xid].cell(row)).second)
        section.lines.push_back(xid_line(xids, row));
    }
  };
  // The present log tells why a card is gone.
  const std::size_t node_now = card.latest().node_now;
  if (card.gone && node_now != none) add_from(now, node_now, card.latest());
  for (const Sighting& seen : card.sightings) add_from(*seen.census, seen.node, seen);
  if (node_now == none || !now.table(TableKind::xids).was_read(node_now)) {
    section.note = was_read ? "The latest scan did not read the kernel log." : "The kernel log was not read.";
  } else if (section.lines.empty()) {
    section.note = "The kernel log has none for this card.";
  }
  return section;
}

}  // namespace gpucensus::analyse::rma
