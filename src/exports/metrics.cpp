#include "exports/metrics.hpp"

#include <map>
#include <set>

#include "model/catalogue.hpp"

namespace gpucensus {
namespace {

bool has_metric(TableKind table, const ColumnInfo& column) {
  // clang-format off
  static const std::set<std::string_view> of_nodes{
      "gpu_count", "duplicate_name", "cpu_sockets", "cpu_cores", "host_memory"};
  static const std::set<std::string_view> of_devices{
      "multiprocessor_count", "core_count", "sms_seen", "sms_tested", "peak_fp32_rate", "peak_fp64_rate",
      "total_memory", "framebuffer_memory", "memory_tested", "theoretical_bandwidth", "read_bandwidth_share",
      "pcie_generation", "pcie_generation_max", "pcie_width", "pcie_width_max",
      "ecc_mode", "ecc_mode_pending", "mig_mode", "mig_mode_pending", "persistence_mode", "compute_mode",
      "power_limit", "power_limit_enforced", "power_limit_default", "power_draw", "temperature",
      "max_sm_clock", "max_memory_clock", "clock_event_reasons", "nvlink_count", "nvlink_active_count"};
  // clang-format on
  if (column.type == ValueType::text || !find_in_catalogue(table, column.name)) return false;
  if (table == TableKind::nodes) return of_nodes.contains(column.name);
  return table == TableKind::devices &&
         (column.column_class == ColumnClass::counter || column.column_class == ColumnClass::measured ||
          of_devices.contains(column.name));
}

}  // namespace

std::optional<Metric> metric_of(TableKind table, const ColumnInfo& column) {
  if (!has_metric(table, column)) return std::nullopt;
  // Prometheus keeps the ending "_count" for histograms.
  static const std::map<std::string_view, std::string_view> renamed{
      {"gpu_count", "gpus"},
      {"multiprocessor_count", "multiprocessors"},
      {"core_count", "cores"},
      {"nvlink_count", "nvlinks"},
      {"nvlink_active_count", "nvlinks_active"}};
  static const std::map<std::string_view, Metric> by_units{{"bytes", {"_bytes"}},
                                                           {"GB/s", {"_bytes_per_second", 1e9}},
                                                           {"GFLOP/s", {"_flops", 1e9}},
                                                           {"MHz", {"_hertz", 1e6}},
                                                           {"W", {"_watts"}},
                                                           {"°C", {"_celsius"}},
                                                           {"%", {"_ratio", 1, 100}},
                                                           {"lanes", {"_lanes"}}};
  const auto units = by_units.find(column.units);
  Metric metric = units == by_units.end() ? Metric() : units->second;
  const auto name = renamed.find(column.name);
  metric.name.insert(0, name == renamed.end() ? column.name : name->second);
  return metric;
}

}  // namespace gpucensus
