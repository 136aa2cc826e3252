#include "diff/policy.hpp"

#include <algorithm>
#include <cmath>

#include "model/catalogue.hpp"
#include "model/text.hpp"

namespace gpucensus {
namespace {

// Healthy cards repeat within 1%. Host copies share the bus and clocks follow the room's temperature.
constexpr double usual_scatter = 0.05;
constexpr double wide_scatter = 0.10;
// Kernels and drivers reserve slightly different amounts from boot to boot.
constexpr double memory_scatter = 0.01;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

const std::map<std::string_view, std::vector<std::string_view>>& consequences_by_cause() {
  static const std::map<std::string_view, std::vector<std::string_view>> table{
      {"driver_version",
       {"driver_library_version", "cuda_version", "nvml_version", "libcuda_path", "gsp_firmware_version",
        "global_memory_bus_width", "theoretical_bandwidth"}},
      {"status", {"pci_driver"}},
      {"ecc_mode", {"ecc_mode_pending", "ecc_enabled", "total_memory", "framebuffer_memory"}},
      {"mig_mode", {"mig_mode_pending"}},
      {"power_limit", {"power_limit_enforced"}},
      {"nvlink_active_count", {"nvlink_states", "nvlink_peers"}},
      {"numa_node", {"host_numa_id", "local_cpus", "local_cores", "socket_cores"}},
      {"multiprocessor_count", {"core_count", "nsmid", "sms_seen", "peak_fp32_rate", "peak_fp64_rate"}},
      {"clock_rate", {"max_sm_clock", "max_graphics_clock", "peak_fp32_rate", "peak_fp64_rate"}},
      {"memory_clock_rate", {"max_memory_clock", "theoretical_bandwidth"}}};
  return table;
}

}  // namespace

bool is_compared(TableKind table, const ColumnInfo& column) {
  if (table == TableKind::sms || column.column_class == ColumnClass::transient) return false;
  if (table == TableKind::nodes) return !is_among(column.name, {"name", "gpu_count"});
  // pcie_replays includes the replays under load.
  return !is_among(column.name, {"node", "uuid", "parent_uuid", "pci_address", "pci_domain_id", "pci_bus_id",
                                 "pci_device_id", "pcie_replays_under_load"});
}

bool is_change(const ColumnInfo& column, const Cell& before, const Cell& after) {
  const auto old_number = before.number();
  const auto new_number = after.number();
  if (!old_number || !new_number) {
    if (column.name == "name") return model_name(before.text()) != model_name(after.text());
    return column.column_class != ColumnClass::measured && before.to_string() != after.to_string();
  }
  // A counter falls when it is reset.
  if (column.column_class == ColumnClass::counter) return *new_number > *old_number;
  if (column.column_class == ColumnClass::measured) {
    const bool wide =
        is_among(column.name, {"host_to_device_bandwidth", "device_to_host_bandwidth", "sustained_sm_clock"});
    return *old_number - *new_number > (wide ? wide_scatter : usual_scatter) * std::abs(*old_number);
  }
  if (is_among(column.name, {"total_memory", "framebuffer_memory", "host_memory"}))
    return std::abs(*new_number - *old_number) > memory_scatter * *old_number;
  return before.integer() != after.integer() || *old_number != *new_number;
}

bool needs_idle_gpu(const ColumnInfo& column) {
  return column.column_class == ColumnClass::measured ||
         is_among(column.name, {"sms_seen", "cluster_group_count"});
}

bool belongs_to_slot(const ColumnInfo& column) {
  return is_among(column.group, {"Placement", "NVLink"}) ||
         is_among(column.name, {"minor_number", "module_id", "board_id", "gsp_firmware_version",
                                "gpu_instance_cap_minor", "compute_instance_cap_minor"});
}

bool follows_from(std::string_view cause, const ColumnInfo& column) {
  if (cause == "driver_version" &&
      (column.name.starts_with(unnamed_attribute_prefix) ||
       is_among(column.group, {"Features", "Execution limits", "Textures and surfaces"}))) {
    return true;
  }
  const auto found = consequences_by_cause().find(cause);
  return found != consequences_by_cause().end() &&
         std::find(found->second.begin(), found->second.end(), column.name) != found->second.end();
}

bool has_consequences(std::string_view cause) { return consequences_by_cause().contains(cause); }

}  // namespace gpucensus
