#include "view/detail.hpp"

#include <fmt/ranges.h>

#include "model/hostlist.hpp"
#include "model/text.hpp"

namespace gpucensus {
namespace {

std::string format_groups(const Table& table, std::size_t row, const Style& style) {
  std::vector<GridRow> grid;
  std::string_view group;
  for (const Column* column : table.columns()) {
    const ColumnInfo& info = column->info();
    const Cell cell = column->cell(row);
    if (cell == Cell("")) continue;
    if (info.group != group) grid.push_back({{info.group}, Tone::heading});
    group = info.group;
    grid.push_back({{"  " + info.name, format_cell(info, cell), info.description},
                    cell.present() ? Tone::plain : Tone::faint});
  }
  return format_grid(grid, style, "  ", 56);
}

std::string device_heading(const Census& census, const SelectedNode& node, const SelectedDevice& device,
                           const Style& style) {
  const std::string heading =
      fmt::format("{} GPU {}{}  {}  {}", census.nodes["name"].text(node.row), device.index,
                  census.is_mig_instance(device.row) ? " MIG instance" : "",
                  census.devices["pci_address"].text(device.row), census.devices["uuid"].text(device.row));
  return style.paint(Tone::heading, printable(trim(heading))) + "\n";
}

std::string format_smids(const Census& census, std::size_t row) {
  const SmMatrix& present = census.sms["present"];
  const std::string name = printable(census.devices["name"].text(row));
  if (!present.has(row))
    return fmt::format("{}: not probed ({})\n", name.empty() ? "Unknown GPU" : name,
                       name_of(present.gap(row)));
  const auto nsmid =
      std::min<std::size_t>(census.devices["nsmid"].integer(row).value_or(-1), present.width());
  std::vector<std::string> cells;
  for (std::size_t smid = 0; smid < nsmid; ++smid)
    cells.push_back(present.at(row, smid) == 1 ? fmt::to_string(smid) : "--");
  return fmt::format("{} ({}) [{:>3}]\n", name, nsmid, fmt::join(cells, ","));
}

std::string format_sm_lists(const Census& census, std::size_t row) {
  const SmMatrix& group = census.sms["cluster_group"];
  const SmMatrix& passed = census.sms["passed"];
  std::map<int, std::vector<int>> members;
  std::vector<int> failed;
  for (std::size_t smid = 0; smid < std::max(group.width(), passed.width()); ++smid) {
    if (group.at(row, smid) >= 0) members[group.at(row, smid)].push_back(static_cast<int>(smid));
    if (passed.at(row, smid) == 0) failed.push_back(static_cast<int>(smid));
  }
  std::string text;
  for (const auto& [index, smids] : members) {
    text += fmt::format("  cluster group {:>2}: {:>2} SMs  {}\n", index, smids.size(), fold_numbers(smids));
  }
  if (!failed.empty()) text += fmt::format("  computed wrongly: {}\n", fold_numbers(failed));
  return text;
}

}  // namespace

std::string format_detail(const Census& census, const SelectedNode& node, const Style& style) {
  std::string text =
      fmt::format("{}\n{}\n", style.paint(Tone::heading, printable(census.nodes["name"].text(node.row))),
                  format_groups(census.nodes, node.row, style));
  for (const SelectedDevice& device : node.devices) {
    text +=
        device_heading(census, node, device, style) + format_groups(census.devices, device.row, style) + "\n";
  }
  return text;
}

std::string format_sm_map(const Census& census, const SelectedNode& node, const Style& style) {
  if (node.devices.empty()) {
    return printable(fmt::format("{}: {}", census.nodes["name"].text(node.row),
                                 census.nodes["status"].text(node.row))) +
           "\n";
  }
  std::string text;
  for (const SelectedDevice& device : node.devices) {
    text += device_heading(census, node, device, style) + format_smids(census, device.row) +
            format_sm_lists(census, device.row);
  }
  return text;
}

}  // namespace gpucensus
