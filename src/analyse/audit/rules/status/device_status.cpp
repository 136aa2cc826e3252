#include "analyse/audit/rule.hpp"
#include "analyse/audit/words.hpp"
#include "census/status.hpp"

namespace gpucensus::inline analyse::audit {
namespace {

void check_device_status(const Evidence& fleet, Verdicts& verdicts) {
  const Column& status = fleet.devices[device::status];
  const Column& detail = fleet.devices[device::status_detail];
  for (const std::size_t node : fleet.all_nodes()) {
    const Rows& gpus = fleet.gpus_of[node];
    const auto as_first = [&](std::size_t row) { return status.text(row) == status.text(gpus[0]); };
    const std::string_view of_node = fleet.census.nodes[node::status].text(node);
    if (node_status::is_fault(of_node) && std::all_of(gpus.begin(), gpus.end(), as_first)) continue;
    for (const std::size_t row : fleet.census.devices_of(node)) {
      if (device_status::is_fault(status.text(row))) {
        const auto [account, advice] = split_advice(detail.text(row));
        verdicts.on_device(row,
                           {Severity::fail, describe_status(status.text(row), account), std::string(advice)});
      }
      if (status.text(row) == device_status::unchecked && of_node != node_status::unchecked) {
        verdicts.on_device(row, {Severity::warn,
                                 describe_status(status.text(row), detail.text(row)),
                                 "Read it again: until then, nothing is known of it.",
                                 {},
                                 Concern::fleet});
      }
    }
  }
}

}  // namespace

Rule device_status_rule() {
  return {
      .name = "device-status",
      .basis = Basis::fault,
      .explanation =
          "Fails a GPU that is unusable, lost, unbound, or that timed out or crashed its worker. A busy or "
          "hidden GPU is no fault, and an unchecked one gets a warning. When all GPUs of a failed node fail "
          "alike, only the node is reported.",
      .source = "The scan's own attempt to read and use the GPU.",
      .remedy = "Look for Xid errors in dmesg, then reset the GPU or reboot the node.",
      .evidence = {device::status},
      .also_reads = {device::status_detail},
      .check = check_device_status};
}

}  // namespace gpucensus::analyse::audit
