#include "collect/nvidia/nvml_reader.hpp"

#include <cstdio>

#include "base/pci_address.hpp"
#include "census/events/recovery_action.hpp"
#include "collect/nvidia/listed_device.hpp"
#include "collect/nvidia/nvml_newer.hpp"

namespace gpucensus::collect {
namespace {

// Asking for a list with no room for it gives its length.
nvmlReturn_t accept_short_list(nvmlReturn_t result) {
  return result == NVML_ERROR_INSUFFICIENT_SIZE ? NVML_SUCCESS : result;
}

unsigned first_slowdown_field_of_driver() {
  std::array<char, NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE> version{};
  nvml_try(NVML(nvmlSystemGetDriverVersion), version.data(), static_cast<unsigned>(version.size() - 1));
  unsigned major = 0;
  unsigned minor = 0;
  std::sscanf(version.data(), "%4u.%4u", &major, &minor);
  return nvml_newer::first_slowdown_field(major, minor);
}

}  // namespace

Cell NvmlReader::watts(const Cell& milliwatts) {
  return milliwatts.number() ? Cell(*milliwatts.number() / 1000) : milliwatts;
}

// On an H200 for which nvidia-smi showed a request for 200 W, the older call still gave the default.
Cell NvmlReader::requested_power_limit() {
  const Cell requested = field(NVML_FI_DEV_POWER_REQUESTED_LIMIT);
  return requested.number() > 0 ? requested : number(NVML(nvmlDeviceGetPowerManagementLimit));
}

Cell NvmlReader::pci_address() {
  nvmlPciInfo_t pci{};
  const Gap gap = ask(NVML(nvmlDeviceGetPciInfo_v3), &pci);
  return gap == Gap::present ? Cell(normal_pci_address(pci.busId)) : gap;
}

Cell NvmlReader::gsp_firmware_version() {
  TextBuffer buffer{};
  return text_or_gap(ask(NVML(nvmlDeviceGetGspFirmwareVersion), buffer.data()), buffer);
}

Cell NvmlReader::inforom_corrupt() {
  const Gap gap = ask(NVML(nvmlDeviceValidateInforom));
  if (met_corrupt_inforom()) return 1;
  return gap == Gap::present ? Cell(0) : gap;
}

Cell NvmlReader::ecc_errors(nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter) {
  return number(NVML(nvmlDeviceGetTotalEccErrors), type, counter);
}

Cell NvmlReader::dram_errors(nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter) {
  return number(NVML(nvmlDeviceGetMemoryErrorCounter), type, counter, NVML_MEMORY_LOCATION_DRAM);
}

Gap NvmlReader::ask_for_sram() {
  sram_.version = nvmlEccSramErrorStatus_v1;
  if (!sram_gap_) sram_gap_ = ask(NVML(nvmlDeviceGetSramEccErrorStatus), &sram_);
  return *sram_gap_;
}

Cell NvmlReader::sram_errors(nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter) {
  // The status is what nvidia-smi prints, but it needs Ampere, a recent driver and perhaps root.
  if (ask_for_sram() != Gap::present)
    return number(NVML(nvmlDeviceGetMemoryErrorCounter), type, counter, NVML_MEMORY_LOCATION_SRAM);
  const bool is_volatile = counter == NVML_VOLATILE_ECC;
  if (type == NVML_MEMORY_ERROR_TYPE_CORRECTED) return is_volatile ? sram_.volatileCor : sram_.aggregateCor;
  return is_volatile ? sram_.volatileUncParity + sram_.volatileUncSecDed
                     : sram_.aggregateUncParity + sram_.aggregateUncSecDed;
}

Cell NvmlReader::sram_threshold_exceeded() {
  const Gap gap = ask_for_sram();
  return gap == Gap::present ? Cell(sram_.bThresholdExceeded != 0) : gap;
}

NvmlReader::Repairs NvmlReader::repairs() {
  nvml_newer::RepairStatus status{nvml_newer::version_of<nvml_newer::RepairStatus>(1)};
  const Gap gap = ask(nvml_newer::query_for<nvml_newer::RepairStatus>(), &status);
  if (gap != Gap::present) return {gap, gap};
  return {status.channel_pending != 0, status.tpc_pending != 0};
}

Cell NvmlReader::unrepairable_memory() {
  nvml_newer::UnrepairableMemory status{};
  const Gap gap = ask(nvml_newer::query_for<nvml_newer::UnrepairableMemory>(), &status);
  return gap == Gap::present ? Cell(status.flag != 0) : gap;
}

Cell NvmlReader::retired_pages(nvmlPageRetirementCause_t cause) {
  unsigned count = 0;
  unsigned long long unused = 0;
  const auto query = NVML(nvmlDeviceGetRetiredPages);
  const Gap gap = attempt(query.name, [&] {
    count = 0;
    return accept_short_list(nvml_try(query, handle(), cause, &count, &unused));
  });
  return gap == Gap::present ? Cell(count) : gap;
}

Cell NvmlReader::recovery_action() {
  const Cell action = field(nvml_newer::recovery_action_field);
  if (const auto number = action.integer()) return recovery_action_numbered(*number).name;
  if (action.gap() != Gap::unsupported) return action.gap();
  // Two flags came before it.
  const Cell reset = field(nvml_newer::reset_status_field);
  if (reset.integer() > 0) return "gpu_reset";
  if (field(nvml_newer::drain_and_reset_field).integer() > 0) return "drain_and_reset";
  return reset.present() ? Cell("none") : reset;
}

Cell NvmlReader::clock_event_reasons() {
  const auto current = NVML(nvmlDeviceGetCurrentClocksEventReasons);
  return number(current.address ? current : NVML(nvmlDeviceGetCurrentClocksThrottleReasons));
}

Cell NvmlReader::performance_state() {
  const Cell state = number(NVML(nvmlDeviceGetPerformanceState));
  return state.integer() == NVML_PSTATE_UNKNOWN ? Gap::unsupported : state;
}

Cell NvmlReader::slowdown_time(Slowdown reason) {
  static const unsigned first_field = first_slowdown_field_of_driver();
  Cell nanoseconds = field(first_field + static_cast<unsigned>(reason));
  if (!nanoseconds.integer()) return nanoseconds;
  // To the microsecond, as nvidia-smi prints it.
  const std::int64_t microseconds = *nanoseconds.integer() / 1000;
  return static_cast<double>(microseconds) / 1e6;
}

Cell NvmlReader::memory_temperature() {
  // Cards without the sensor may answer 0.
  const Cell degrees = field(NVML_FI_DEV_MEMORY_TEMP);
  return degrees.integer() == 0 ? Gap::unsupported : degrees;
}

Cell NvmlReader::temperature_margin() {
  nvml_newer::MarginTemperature answer{nvml_newer::version_of<nvml_newer::MarginTemperature>(1)};
  const Gap gap = ask(nvml_newer::query_for<nvml_newer::MarginTemperature>(), &answer);
  return gap == Gap::present ? Cell(answer.margin) : gap;
}

Cell NvmlReader::processes(const std::string& function) {
  // Only the count is wanted, so the versions' different structs do not matter.
  for (const char* version : {"_v3", "_v2", ""}) {
    const std::string name = function + version;
    const auto query = nvml_library().symbol<nvmlReturn_t(nvmlDevice_t, unsigned*, void*)>(name.c_str());
    if (!query.address) continue;
    unsigned count = 0;
    const Gap gap = attempt(query.name, [&] {
      count = 0;
      return accept_short_list(query.address(handle(), &count, nullptr));
    });
    return gap == Gap::present ? Cell(count) : gap;
  }
  return Gap::unsupported;
}

}  // namespace gpucensus::collect
