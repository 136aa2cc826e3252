#include "audit/peers.hpp"

namespace gpucensus::audit {
namespace {

void check_max_clocks(const Fleet& fleet, Verdicts& verdicts) {
  find_odd_values(fleet, verdicts,
                  {{.columns = {"max_sm_clock"}, .wording = "an SM clock of up to {}"},
                   {.columns = {"max_memory_clock"}, .wording = "a memory clock of up to {}"},
                   {.columns = {"max_graphics_clock"}, .wording = "a graphics clock of up to {}"},
                   {.columns = {"clock_rate"}, .wording = "an SM clock of up to {}"},
                   {.columns = {"memory_clock_rate"}, .wording = "a memory clock of up to {}"}});
}

}  // namespace

Rule max_clocks_rule() {
  return {
      .name = "max-clocks",
      .basis = Basis::peers,
      .explanation = "Warns of a GPU whose highest SM, graphics or memory clock differs from its peers'.",
      .remedy = "Compare its VBIOS and part number with its peers'; reset its clocks with nvidia-smi -rgc.",
      .evidence = {"max_sm_clock", "max_memory_clock", "max_graphics_clock", "clock_rate",
                   "memory_clock_rate"},
      .check = check_max_clocks};
}

}  // namespace gpucensus::audit
