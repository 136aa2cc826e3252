#include "present/terminal/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "census/status.hpp"
#include "fleet/models/models.hpp"
#include "fleet/series/scan_times.hpp"
#include "present/terminal/measurements.hpp"
#include "present/terminal/statuses.hpp"

namespace gpucensus::present {
namespace {

// A device as the summary shows it: its model, then its figures.
class DeviceLines {
 public:
  explicit DeviceLines(const Census& census) : census_(census) {}

  std::vector<std::string> operator()(std::size_t row) {
    std::string model = models_.label(row);
    const std::string_view status = column(device::status).text(row);
    if (status != device_status::ok && status != device_status::busy) model += fmt::format(" ({})", status);

    const auto major = column(device::compute_capability_major).integer(row);
    const auto memory = memory_of(row);
    const auto bandwidth = column(device::theoretical_bandwidth).number(row);
    return {model,
            major ? fmt::format("{}.{}", *major, whole(device::compute_capability_minor, row)) : "-",
            whole(device::multiprocessor_count, row),
            whole(device::core_count, row),
            memory ? format_bytes(*memory) : "-",
            bandwidth ? fmt::format("{:.1f} GB/s", *bandwidth) : "-"};
  }

 private:
  // Like cards differ by a few MiB, which must not split a line where rounding falls between them.
  std::optional<double> memory_of(std::size_t row) {
    const Column& sizes =
        column(column(device::total_memory).has(row) ? device::total_memory : device::framebuffer_memory);
    const std::optional<double> size = sizes.number(row);
    if (!size) return size;
    std::vector<double>& shown = shown_sizes_[{models_.of_device[row], &sizes}];
    const auto alike = std::ranges::find_if(shown, [&](double other) {
      return std::abs(other - *size) <= other * sizes.info().traits.tolerance_percent / 100;
    });
    return alike != shown.end() ? *alike : shown.emplace_back(*size);
  }

  const Column& column(ColumnId name) const { return census_.devices[name]; }
  std::string whole(ColumnId name, std::size_t row) const {
    return column(name).has(row) ? column(name).cell(row).to_string() : "-";
  }

  const Census& census_;
  const Models models_{census_};
  std::map<std::pair<std::size_t, const Column*>, std::vector<double>> shown_sizes_;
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
  if (selection.empty()) return "";
  DeviceLines line_of(census);
  std::map<NodeKind, std::vector<std::string>> members;
  std::vector<const decltype(members)::value_type*> in_order;
  for (const SelectedNode& node : selection) {
    NodeKind kind;
    if (node.devices.empty()) {
      kind.status = census.nodes[node::status].text(node.row);
    } else {
      kind.driver = census.nodes[node::driver_version].text(node.row);
    }
    for (const SelectedDevice& device : node.devices)
      ++kind.device_counts[{census.is_mig_instance(device.row), line_of(device.row)}];
    const auto [entry, added] = members.try_emplace(std::move(kind));
    entry->second.emplace_back(census.nodes[node::name].text(node.row));
    if (added) in_order.push_back(&*entry);
  }
  std::vector<GridRow> rows{
      {{"NODES", "GPUS", "CC", "SMS", "CORES", "MEMORY", "BANDWIDTH", "DRIVER"}, Tone::heading}};
  for (const auto* entry : in_order) add_kind_rows(rows, entry->first, fold_hostlist(entry->second));
  return format_grid(rows, style);
}

// "2026-12-25 16:04 UTC", or the range of a merged census's scans.
std::string describe_times(const Census& census) {
  const auto to_the_minute = [](std::string_view time) {
    return time.size() < 16 ? "" : fmt::format("{} {}", time.substr(0, 10), time.substr(11, 5));
  };
  const ScanTimes times = scan_times(census);
  const std::string first =
      to_the_minute(times.first.empty() ? cell_of(census.attributes, "created").text() : times.first);
  const std::string last = to_the_minute(times.last);
  if (first.empty()) return "";
  return last.empty() || last == first ? first + " UTC" : fmt::format("{} to {} UTC", first, last);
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
  if (const std::size_t switches = census.fleet_table(TableKind::switches).rows(); switches > 0)
    text += fmt::format(", {} switch{}, {}", switches, switches == 1 ? "" : "es",
                        counted(census.fleet_table(TableKind::cables).rows(), "cable"));
  if (const std::string times = describe_times(census); !times.empty()) text += ", " + printable(times);
  return text;
}

}  // namespace

ColumnSet summary_columns() {
  return ColumnSet{device::name,
                   device::pci_id,
                   device::pci_address,
                   device::mig_profile,
                   device::status_detail,
                   device::compute_capability_major,
                   device::compute_capability_minor,
                   device::multiprocessor_count,
                   device::sms_seen,
                   device::core_count,
                   device::total_memory,
                   device::framebuffer_memory,
                   device::serial,
                   device::read_time,
                   fabric_switch::guid,
                   cable::to_port,
                   device::theoretical_bandwidth}
      .add(measurement_summary_columns());
}

std::string format_summary(const Census& census, const Selection& selection, const Style& style) {
  std::string text = style.paint(Tone::heading, format_totals(census, selection)) + "\n";
  for (const auto section : {format_kinds, format_measurements, format_statuses}) {
    if (const std::string lines = section(census, selection, style); !lines.empty()) text += "\n" + lines;
  }
  return text;
}

}  // namespace gpucensus::present
