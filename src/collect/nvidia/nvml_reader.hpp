#pragma once

#include <optional>

#include "collect/nvidia/nvml_c2c.hpp"
#include "collect/nvidia/nvml_fabric.hpp"
#include "collect/nvidia/nvml_links.hpp"
#include "collect/nvidia/nvml_queries.hpp"

namespace gpucensus::collect {

// The readers that census/columns/nvml.def names, beyond the plain queries.
class NvmlReader : public NvmlQueries {
 public:
  struct Repairs {
    Cell channel, tpc;
  };
  // In the order of NVML's fields.
  enum class Slowdown : unsigned { sw_thermal, hw_thermal, power_brake };

  using NvmlQueries::NvmlQueries;

  static Cell watts(const Cell& milliwatts);

  Cell requested_power_limit();
  Cell pci_address();
  Cell gsp_firmware_version();
  // Also set if an earlier query said so.
  Cell inforom_corrupt();

  Cell ecc_errors(nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter);
  Cell dram_errors(nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter);
  Cell sram_errors(nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter);
  Cell sram_threshold_exceeded();
  Repairs repairs();
  Cell unrepairable_memory();
  Cell retired_pages(nvmlPageRetirementCause_t cause);
  Cell recovery_action();

  Cell clock_event_reasons();
  Cell performance_state();
  Cell slowdown_time(Slowdown reason);
  Cell memory_temperature();
  Cell temperature_margin();
  // `function` is a name without its version.
  Cell processes(const std::string& function);

  const NvmlLinks& nvlinks() { return links_ ? *links_ : links_.emplace(read_nvlinks(*this)); }
  const NvmlC2c& c2c() { return c2c_ ? *c2c_ : c2c_.emplace(read_c2c(*this)); }
  const NvmlFabric& fabric() { return fabric_ ? *fabric_ : fabric_.emplace(read_fabric(*this)); }
  const NvmlPlatform& platform() { return platform_ ? *platform_ : platform_.emplace(read_platform(*this)); }

 private:
  // Fills `sram_` at the first call.
  Gap ask_for_sram();

  std::optional<NvmlLinks> links_;
  std::optional<NvmlC2c> c2c_;
  std::optional<NvmlFabric> fabric_;
  std::optional<NvmlPlatform> platform_;
  std::optional<Gap> sram_gap_;
  nvmlEccSramErrorStatus_v1_t sram_{};
};

}  // namespace gpucensus::collect
