#include <fmt/ranges.h>
#include "analyse/audit/rule.hpp"
#include "base/text.hpp"

namespace gpucensus::inline analyse::audit {
namespace {

// Its slowest figure against the earlier card's. Tonight's scan need not have measured it.
std::string describe_slowness(const Evidence& fleet, std::size_t row, const CardPast& before) {
  const CardPast* const own = fleet.recall.card(row);
  std::pair<double, std::string_view> worst;
  for (std::size_t place = 0; place < before.figures.size(); ++place) {
    const ColumnId column = figure_columns()[place];
    const Baseline& baseline = before.figures[place];
    std::optional<double> value = comparable_figure(fleet.census, row, column, baseline);
    if (!value && own && !own->figures.empty() && own->figures[place].count > 0 &&
        own->figures[place].method == baseline.method)
      value = own->figures[place].mean;
    if (value && baseline.count > 0 &&
        *value < lowest_sound_figure(fleet.census, row, column, baseline, fleet.limit(regression_percent)))
      worst = std::max(worst, {100 * (1 - *value / baseline.mean), column.name});
  }
  return worst.first > 0 ? fmt::format("{:.0f}% less {}", worst.first, worst.second) : "";
}

void check_new_card(const Evidence& fleet, Verdicts& verdicts) {
  if (!fleet.options.past) verdicts.skipped_because = "needs --previous";
  for (const std::size_t row : fleet.all_devices()) {
    const CardPast* const before = fleet.recall.predecessor(row);
    if (!before) continue;
    const std::string_view part = fleet.devices[device::part_number].text(row),
                           vbios = fleet.devices[device::vbios_version].text(row);
    std::vector<std::string> differences;
    if (!part.empty() && !before->part_number.empty() && part != before->part_number)
      differences.push_back(fmt::format("part number {}, not {}", part, before->part_number));
    if (vbios.size() == before->vbios.size() && lower_case(vbios) < lower_case(before->vbios))
      differences.push_back(fmt::format("the older VBIOS {}, not {}", vbios, before->vbios));
    for (const auto& [column, noun] :
         {std::pair(device::ecc_uncorrected_lifetime, "lifetime uncorrected error"),
          {device::remapped_rows_uncorrected, "remapped row"}}) {
      if (const std::int64_t count = fleet.devices[column].integer(row).value_or(0); count > 0)
        differences.push_back(counted(count, noun));
    }
    differences.push_back(describe_slowness(fleet, row, *before));
    std::erase(differences, "");
    const std::string replaces =
        fmt::format("It replaces the card {}", before->serial.empty() ? before->uuid : before->serial);
    if (!differences.empty()) {
      verdicts.on_device(
          row, {Severity::warn, fmt::format("{}, and has {}.", replaces, fmt::join(differences, "; "))});
    } else if (!fleet.recall.card(row)) {
      verdicts.on_device(row, {Severity::info, replaces + ".", "Update your list of assets."});
    }
  }
}

}  // namespace

Rule new_card_rule() {
  return {.name = "new-card",
          .basis = Basis::past,
          .explanation =
              "With `--previous`, notes a card that has taken another's slot. Warns if it has another part "
              "number or an older VBIOS, "
              "has had uncorrected errors, or is slower.",
          .remedy = "Take it up with the vendor, or waive this.",
          .evidence = {device::vbios_version, device::part_number, device::ecc_uncorrected_lifetime,
                       device::remapped_rows_uncorrected},
          .check = check_new_card};
}

}  // namespace gpucensus::analyse::audit
