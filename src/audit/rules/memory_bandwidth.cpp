#include "audit/peers.hpp"

namespace gpucensus::audit {
namespace {

void check_memory_bandwidth(const Fleet& fleet, Verdicts& verdicts) {
  const auto figure = [&](std::string_view column, std::string_view wording) {
    return Comparison{.columns = {column},
                      .peers = Peers::model,
                      .wording = wording,
                      .alike = ecc_setting(fleet),
                      .with_instances = true};
  };
  find_slow_figures(fleet, verdicts,
                    {figure("read_bandwidth", "{} reading"), figure("write_bandwidth", "{} writing"),
                     figure("copy_bandwidth", "{} copying")});
}

}  // namespace

Rule memory_bandwidth_rule() {
  return {
      .name = "memory-bandwidth",
      .basis = Basis::peers,
      .explanation =
          "Warns of memory bandwidth over 5% (threshold `slow_percent`) and well outside the spread below "
          "the median of GPUs of its model and ECC mode.",
      .remedy =
          "Measure again on the idle node; if it stays slow, check its cooling and run NVIDIA's diagnostic.",
      .evidence = {"read_bandwidth", "write_bandwidth", "copy_bandwidth"},
      .also_reads = {"compute_processes", "ecc_mode", "ecc_enabled"},
      .explained_by = {"hardware-slowdown", "sm-count", "memory-size", "power-limit", "max-clocks"},
      .check = check_memory_bandwidth};
}

}  // namespace gpucensus::audit
