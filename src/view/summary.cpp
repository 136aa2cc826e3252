#include "view/summary.hpp"

#include <fmt/format.h>

#include <utility>

#include "model/hostlist.hpp"
#include "model/status.hpp"
#include "model/text.hpp"
#include "view/measurements.hpp"
#include "view/statuses.hpp"

namespace gpucensus {
namespace {

// A device as the summary shows it: its model, then its figures.
class DeviceLines {
 public:
  explicit DeviceLines(const Census& census) : census_(census) {}

  std::vector<std::string> operator()(std::size_t row) const {
    std::string model(model_name(column("name").text(row)));
    if (model.empty()) model = trim(fmt::format("unknown GPU {}", column("pci_id").text(row)));
    if (census_.is_mig_instance(row) && column("mig_profile").has(row))
      model = fmt::format("MIG {}", column("mig_profile").text(row));
    const std::string_view status = column("status").text(row);
    if (status != device_status::ok && status != device_status::busy) model += fmt::format(" ({})", status);

    const auto major = column("compute_capability_major").integer(row);
    const auto memory = column("total_memory").number(row);
    const auto bandwidth = column("theoretical_bandwidth").number(row);
    return {model,
            major ? fmt::format("{}.{}", *major, whole("compute_capability_minor", row)) : "-",
            whole("multiprocessor_count", row),
            whole("core_count", row),
            memory ? format_bytes(*memory) : "-",
            bandwidth ? fmt::format("{:.1f} GB/s", *bandwidth) : "-"};
  }

 private:
  const Column& column(std::string_view name) const { return census_.devices[name]; }
  std::string whole(std::string_view name, std::size_t row) const {
    return column(name).has(row) ? column(name).cell(row).to_string() : "-";
  }

  const Census& census_;
};

struct NodeKind {
  std::string status;
  std::string driver;
  // Keyed by whether the line is a MIG instance first, so that GPUs lead.
  std::map<std::pair<bool, std::vector<std::string>>, std::size_t> device_counts;

  bool operator<(const NodeKind& other) const {
    return std::tie(status, driver, device_counts) <
           std::tie(other.status, other.driver, other.device_counts);
  }
};

void add_kind_rows(std::vector<GridRow>& rows, const NodeKind& kind, std::string hostlist) {
  if (kind.device_counts.empty()) {
    rows.push_back(
        {{hostlist, kind.status == node_status::no_gpus ? "no GPUs" : fmt::format("({})", kind.status), ""}});
  }
  for (const auto& [line, count] : kind.device_counts) {
    GridRow row{{std::exchange(hostlist, "")}};
    row.cells.insert(row.cells.end(), line.second.begin(), line.second.end());
    row.cells[1] = fmt::format("{}{} × {}", line.first ? "  " : "", count, row.cells[1]);
    if (!row.cells[0].empty()) row.cells.push_back(kind.driver);
    rows.push_back(std::move(row));
  }
}

std::string format_kinds(const Census& census, const Selection& selection, const Style& style) {
  const DeviceLines line_of(census);
  std::map<NodeKind, std::vector<std::string>> members;
  std::vector<const decltype(members)::value_type*> in_order;
  for (const SelectedNode& node : selection) {
    NodeKind kind;
    if (node.devices.empty()) {
      kind.status = census.nodes["status"].text(node.row);
    } else {
      kind.driver = census.nodes["driver_version"].text(node.row);
    }
    for (const SelectedDevice& device : node.devices)
      ++kind.device_counts[{census.is_mig_instance(device.row), line_of(device.row)}];
    const auto [entry, added] = members.try_emplace(std::move(kind));
    entry->second.emplace_back(census.nodes["name"].text(node.row));
    if (added) in_order.push_back(&*entry);
  }
  std::vector<GridRow> rows{
      {{"NODES", "GPUS", "CC", "SMS", "CORES", "MEMORY", "BANDWIDTH", "DRIVER"}, Tone::heading}};
  for (const auto* entry : in_order) add_kind_rows(rows, entry->first, fold_hostlist(entry->second));
  return format_grid(rows, style);
}

std::string format_totals(const Census& census, const Selection& selection) {
  std::size_t gpus = 0;
  std::size_t instances = 0;
  for (const SelectedNode& node : selection) {
    for (const SelectedDevice& device : node.devices)
      ++(census.is_mig_instance(device.row) ? instances : gpus);
  }
  std::string text = fmt::format("{}, {}", counted(selection.size(), "node"), counted(gpus, "GPU"));
  if (instances > 0) text += ", " + counted(instances, "MIG instance");
  const std::string_view created = cell_of(census.attributes, "created").text();
  if (created.size() >= 16)
    text += printable(fmt::format(", {} {} UTC", created.substr(0, 10), created.substr(11, 5)));
  return text;
}

}  // namespace

std::vector<std::string> summary_columns() {
  std::vector<std::string> names = measurement_summary_columns();
  names.insert(names.end(), {"name", "pci_id", "pci_address", "mig_profile", "status_detail",
                             "compute_capability_major", "compute_capability_minor", "multiprocessor_count",
                             "sms_seen", "core_count", "total_memory", "theoretical_bandwidth"});
  return names;
}

std::string format_summary(const Census& census, const Selection& selection, const Style& style) {
  std::string text = style.paint(Tone::heading, format_totals(census, selection)) + "\n";
  for (const auto section : {format_kinds, format_measurements, format_statuses}) {
    if (const std::string lines = section(census, selection, style); !lines.empty()) text += "\n" + lines;
  }
  return text;
}

}  // namespace gpucensus
