#include "analyse/audit/rules/delivery/delivery.hpp"

namespace gpucensus::inline analyse::audit {
namespace {

void check_as_built(const Evidence& fleet, Verdicts& verdicts) {
  // Data sheets mix GB and GiB, and ECC takes a sixteenth of GDDR.
  constexpr double least_share_of_memory = 0.95;
  // CUDA sees a card in MIG mode only by its instances, which have a share of it.
  const auto is_whole = [&](std::size_t row) {
    return fleet.devices[device::parent_uuid].text(row).empty() &&
           fleet.devices[device::total_memory].number(row);
  };
  const auto sms = [&](std::size_t row, double count) {
    const ModelFigures* const model = fleet.figures_of(row);
    return model && is_whole(row) && count < model->sms
               ? fmt::format("{} SMs; its model has {}.", count, model->sms)
               : "";
  };
  // A bridge is for the order to name, and nvlink-down has the modules on which no link is up.
  const auto nvlinks = [&](std::size_t row, double count) {
    const ModelFigures* const model = fleet.figures_of(row);
    return model && model->form == Form::module && count > 0 && count < model->nvlinks
               ? fmt::format("{} NVLinks up; its model has {}.", count, model->nvlinks)
               : "";
  };
  const auto memory = [&](std::size_t row, double bytes) {
    const ModelFigures* const model = fleet.figures_of(row);
    return model && is_whole(row) && bytes < least_share_of_memory * 1e9 * model->memory_gb
               ? fmt::format("{:.0f} GB of memory; its model has {}.", bytes / 1e9, model->memory_gb)
               : "";
  };
  make_demands(fleet, verdicts,
               {{{device::multiprocessor_count}, sms},
                {{device::nvlink_active_count}, nvlinks},
                {{device::total_memory, device::framebuffer_memory}, memory}});
}

}  // namespace

Rule as_built_rule() {
  return {
      .name = "as-built",
      .basis = Basis::delivery,
      .explanation =
          "Rejects a GPU with fewer SMs, less memory or, on a baseboard, fewer NVLinks than its model has.",
      .remedy = "Have it replaced by what was ordered.",
      .evidence = {device::multiprocessor_count, device::total_memory, device::nvlink_active_count},
      .explained_by = {"sm-count", "memory-size", "nvlink", "nvlink-down"},
      .check = check_as_built};
}

}  // namespace gpucensus::analyse::audit
