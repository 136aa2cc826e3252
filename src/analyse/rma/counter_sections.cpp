
#include "analyse/rma/sections.hpp"
#include "base/text.hpp"
#include "census/cell_text.hpp"

namespace gpucensus::inline analyse::rma {
namespace {

// A vendor asks for these even when they are zero. A card has some thirty more, which would fill the page.
constexpr std::array always_listed{device::ecc_corrected_volatile,
                                   device::ecc_uncorrected_volatile,
                                   device::ecc_corrected_lifetime,
                                   device::ecc_uncorrected_lifetime,
                                   device::remapped_rows_corrected,
                                   device::remapped_rows_uncorrected,
                                   device::retired_pages_single_bit,
                                   device::retired_pages_double_bit,
                                   device::memory_errors,
                                   device::sms_failed};

Line count_line(const Column& column, const Sighting& seen, std::size_t row, const Census& now) {
  const ColumnInfo& info = column.info();
  return {part_prefix(seen, row) + printable(info.description.empty() ? info.name : info.description),
          format_cell(info, column.cell(row)), date_note(seen, now),
          column.number(row) > 0 ? Mark::raised : Mark::plain};
}

}  // namespace

CounterSections counter_sections(const Card& card, const Census& now) {
  CounterSections sections{{"Error counts"}, {"Other counters", Layout::passages}};
  // Each counter comes from the newest sighting that has it.
  std::vector<std::string_view> found;
  for (const Sighting& seen : card.sightings) {
    const Rows rows = seen.rows();
    std::string zeros;
    const auto found_earlier = std::ssize(found);
    for (const Column* column : seen.census->devices.columns()) {
      const ColumnInfo& info = column->info();
      const auto is_read = [&](std::size_t row) { return column->has(row); };
      if (info.column_class != ColumnClass::counter || std::ranges::none_of(rows, is_read)) continue;
      if (std::count(found.begin(), found.begin() + found_earlier, info.name) > 0) continue;
      found.push_back(info.name);
      const std::size_t lines_before = sections.counts.lines.size();
      for (const std::size_t row : rows) {
        const bool is_asked_for = row == seen.row && std::ranges::count(always_listed, info.id) > 0;
        if (column->has(row) && (is_asked_for || column->number(row) != 0))
          sections.counts.lines.push_back(count_line(*column, seen, row, now));
      }
      if (sections.counts.lines.size() == lines_before)
        zeros.append(zeros.empty() ? "" : ", ").append(info.name);
    }
    if (!zeros.empty()) sections.zeros.lines.push_back({"All zero", printable(zeros), date_note(seen, now)});
  }
  if (found.empty()) sections.counts.note = "None could be read.";
  return sections;
}

}  // namespace gpucensus::analyse::rma
