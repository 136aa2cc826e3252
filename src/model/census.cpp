#include "model/census.hpp"

#include <tuple>

#include "model/error.hpp"
#include "model/status.hpp"

namespace gpucensus {
namespace {

void set_row(Table& table, std::size_t row, const Record& record) {
  for (const auto& [name, cell] : record) {
    const auto type =
        cell.present() ? static_cast<ValueType>(cell.content().index() - 1) : ValueType::integer;
    table.edit(name, type).set(row, cell);
  }
}

// A GPU comes before its MIG instances. A longer address has a PCI domain above ffff.
auto device_order(const DeviceRecord& device) {
  const auto address = cell_of(device.values, "pci_address").text();
  return std::tuple(address.size(), address, cell_of(device.values, "parent_uuid").text(),
                    cell_of(device.values, "gpu_instance_id").integer(),
                    cell_of(device.values, "compute_instance_id").integer(),
                    cell_of(device.values, "uuid").text());
}

// A matrix lacks a row for the same reason as the column that sums it up.
Gap reason_for_missing_row(const DeviceRecord& device, std::string_view matrix) {
  const char* summary = matrix == "present"         ? "sms_seen"
                        : matrix == "cluster_group" ? "cluster_group_count"
                                                    : "sms_tested";
  const Gap gap = cell_of(device.values, summary).gap();
  return gap == Gap::present ? Gap::unsupported : gap;
}

bool any_status(const Table& table, bool (*matches)(std::string_view)) {
  const Column& status = table["status"];
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (matches(status.text(row))) return true;
  }
  return false;
}

}  // namespace

RowRange Census::devices_of(std::size_t node) const {
  return {static_cast<std::size_t>(nodes["first_device"].integer(node).value_or(0)),
          static_cast<std::size_t>(nodes["device_count"].integer(node).value_or(0))};
}

std::vector<std::size_t> Census::node_rows() const {
  std::vector<std::size_t> rows(devices.rows());
  for (std::size_t node = 0; node < nodes.rows(); ++node) {
    for (const std::size_t device : devices_of(node)) rows[device] = node;
  }
  return rows;
}

bool Census::shows_no_nvlinks(std::size_t node, std::size_t device) const {
  return devices["nvlink_active_count"].gap(device) == Gap::unsupported &&
         devices["status"].text(device) == device_status::ok && has_nvml(node);
}

bool Census::has_faults() const {
  return any_status(nodes, node_status::is_fault) || any_status(devices, device_status::is_fault);
}

void Census::append(Census&& other) {
  if (nodes.rows() + other.nodes.rows() > max_nodes || devices.rows() + other.devices.rows() > max_devices) {
    throw Error("more than the limit of {} nodes or {} devices", max_nodes, max_devices);
  }
  for (std::size_t node = 0; node < other.nodes.rows(); ++node) {
    const std::size_t first = devices.rows() + other.devices_of(node).first;
    other.nodes.edit("first_device").set(node, first);
  }
  nodes.append(std::move(other.nodes));
  devices.append(std::move(other.devices));
  sms.append(std::move(other.sms));
}

void Census::select_nodes(std::span<const std::size_t> rows) {
  std::vector<std::size_t> device_rows;
  for (const std::size_t node : rows) {
    const RowRange range = devices_of(node);
    nodes.edit("first_device").set(node, device_rows.size());
    for (const std::size_t device : range) device_rows.push_back(device);
  }
  nodes.select(rows);
  devices.select(device_rows);
  sms.select(device_rows);
}

Census make_node_census(Record node, std::vector<DeviceRecord> devices) {
  std::sort(devices.begin(), devices.end(),
            [](const auto& left, const auto& right) { return device_order(left) < device_order(right); });
  Census census;
  census.devices.resize(devices.size());
  census.sms.resize(devices.size());
  census.sms.edit("present");
  census.sms.edit("cluster_group");

  std::size_t gpus = 0;
  for (std::size_t row = 0; row < devices.size(); ++row) {
    devices[row].values["node"] = cell_of(node, "name");
    set_row(census.devices, row, devices[row].values);
    for (const auto& [name, by_smid] : devices[row].sms) census.sms.edit(name).set(row, by_smid);
    if (!census.is_mig_instance(row)) ++gpus;
  }
  for (const SmMatrix* matrix : census.sms.columns()) {
    for (std::size_t row = 0; row < devices.size(); ++row) {
      if (!matrix->has(row))
        census.sms.edit(matrix->name()).set(row, reason_for_missing_row(devices[row], matrix->name()));
    }
  }

  node["first_device"] = 0;
  node["device_count"] = devices.size();
  node.try_emplace("gpu_count", gpus);
  census.nodes.resize(1);
  set_row(census.nodes, 0, node);
  return census;
}

void add_standard_columns(Census& census) {
  const auto complete = [](auto& table) {
    for (const auto& info : catalogue(table.kind())) {
      if (info->group != measurement_group) table.edit(info->name);
    }
  };
  complete(census.nodes);
  complete(census.devices);
  complete(census.sms);

  std::size_t width = 0;
  for (const SmMatrix* matrix : census.sms.columns()) width = std::max(width, matrix->width());
  for (const SmMatrix* matrix : census.sms.columns()) census.sms.edit(matrix->name()).widen(width);
}

void check_structure(const Census& census) {
  if (census.sms.rows() != census.devices.rows()) {
    throw Error("/sms has {} rows and /devices has {}", census.sms.rows(), census.devices.rows());
  }
  const auto rows = static_cast<std::int64_t>(census.devices.rows());
  std::int64_t next = 0;
  for (std::size_t node = 0; node < census.nodes.rows(); ++node) {
    const std::int64_t first = census.nodes["first_device"].integer(node).value_or(-1);
    const std::int64_t count = census.nodes["device_count"].integer(node).value_or(-1);
    if (count < 0 || count > rows - next || (count > 0 ? first != next : first < 0 || first > rows)) {
      throw Error("first_device {} or device_count {} of node {} is out of range", first, count,
                  census.nodes["name"].text(node));
    }
    next += count;
  }
  if (next != rows)
    throw Error("the nodes' device_count adds up to {}, but /devices has {} rows", next, rows);
}

std::string_view tool_version() { return GPUCENSUS_VERSION; }

}  // namespace gpucensus
