#include "audit/peers.hpp"

namespace gpucensus::audit {
namespace {

void check_numa_placement(const Fleet& fleet, Verdicts& verdicts) {
  find_odd_values(fleet, verdicts,
                  {{.columns = {"numa_node"}, .peers = Peers::slot, .wording = "NUMA node {}"}});
}

}  // namespace

Rule numa_placement_rule() {
  return {.name = "numa-placement",
          .basis = Basis::peers,
          .explanation = "Warns of a GPU on another NUMA node than the GPUs in the same slot of other nodes.",
          .remedy = "Check the card's slot, and the BIOS's NUMA settings (NPS or SNC).",
          .evidence = {"numa_node"},
          .check = check_numa_placement};
}

}  // namespace gpucensus::audit
