#include "view/measurements.hpp"

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "model/text.hpp"

namespace gpucensus {
namespace {

// The column's values in these rows, rising.
std::vector<double> sorted_values(const Column& column, const std::vector<std::size_t>& rows) {
  std::vector<double> values;
  for (const std::size_t row : rows) {
    if (const auto value = column.number(row)) values.push_back(*value);
  }
  std::sort(values.begin(), values.end());
  return values;
}

double middle_of(const std::vector<double>& sorted) {
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

void add_model_rows(std::vector<GridRow>& grid, const Table& devices, std::string_view model,
                    const std::vector<std::size_t>& rows) {
  std::string label = fmt::format("{} × {}", rows.size(), model);
  const auto theoretical = sorted_values(devices["theoretical_bandwidth"], rows);
  const auto add_bandwidth = [&](const char* title, const char* column, bool of_memory) {
    const auto values = sorted_values(devices[column], rows);
    if (values.empty()) return;
    std::string text = fmt::format("{:.1f} GB/s", middle_of(values));
    if (of_memory && !theoretical.empty()) {
      text += fmt::format(", {:.1f}% of {:.1f}", 100 * middle_of(values) / middle_of(theoretical),
                          middle_of(theoretical));
    }
    grid.push_back(
        {{std::exchange(label, ""), title, text,
          values.size() > 1 ? fmt::format("{:.1f} to {:.1f}", values.front(), values.back()) : ""}});
  };
  add_bandwidth("read", "read_bandwidth", true);
  add_bandwidth("write", "write_bandwidth", true);
  add_bandwidth("copy", "copy_bandwidth", true);
  add_bandwidth("host to device", "host_to_device_bandwidth", false);
  add_bandwidth("device to host", "device_to_host_bandwidth", false);

  const auto total = [&](const char* column) {
    const auto values = sorted_values(devices[column], rows);
    return std::accumulate(values.begin(), values.end(), 0.0);
  };
  const auto add_check = [&](const char* title, std::string text, double bad) {
    grid.push_back({{std::exchange(label, ""), title, std::move(text)}, bad > 0 ? Tone::bad : Tone::plain});
  };
  if (const double tested = total("memory_tested"), errors = total("memory_errors"); tested > 0) {
    add_check(
        "memory sweep",
        fmt::format("{} in {}", counted(static_cast<std::size_t>(errors), "error"), format_bytes(tested)),
        errors);
  }
  if (const double tested = total("sms_tested"), failed = total("sms_failed"); tested > 0) {
    add_check("SM tests", fmt::format("{:.0f} of {:.0f} passed", tested - failed, tested), failed);
  }
}

}  // namespace

std::vector<std::string> measurement_summary_columns() {
  return {"read_bandwidth",
          "write_bandwidth",
          "copy_bandwidth",
          "host_to_device_bandwidth",
          "device_to_host_bandwidth",
          "memory_tested",
          "memory_errors",
          "sms_tested",
          "sms_failed"};
}

std::string format_measurements(const Census& census, const Selection& selection, const Style& style) {
  std::vector<const Column*> measured;
  for (const std::string& name : measurement_summary_columns()) measured.push_back(&census.devices[name]);
  const Column& name = census.devices["name"];
  std::map<std::string_view, std::vector<std::size_t>> rows_by_model;
  for (const SelectedNode& node : selection) {
    for (const SelectedDevice& device : node.devices) {
      if (std::any_of(measured.begin(), measured.end(),
                      [&](const Column* column) { return column->has(device.row); })) {
        rows_by_model[model_name(name.text(device.row))].push_back(device.row);
      }
    }
  }
  if (rows_by_model.empty()) return "";
  std::vector<GridRow> grid{{{"MEASURED", "", "MEDIAN", "RANGE"}, Tone::heading}};
  for (const auto& [model, rows] : rows_by_model) add_model_rows(grid, census.devices, model, rows);
  return format_grid(grid, style);
}

}  // namespace gpucensus
