#include "driver/nvml_reader.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "driver/listed_device.hpp"

namespace gpucensus {
namespace {

// NVML_FI_DEV_GET_GPU_RECOVERY_ACTION, which headers before CUDA 12.8 lack.
constexpr unsigned recovery_action_field = 230;
// Above any header's NVML_NVLINK_MAX_LINKS; NVML refuses the links that it does not have.
constexpr unsigned most_nvlinks = 64;

}  // namespace

Gap NvmlReader::judge(const char* call, nvmlReturn_t result) const {
  if (result == NVML_ERROR_GPU_IS_LOST) throw_nvml_error(call, result);
  if (result == NVML_ERROR_RESET_REQUIRED) call_wanting_reset_ = call;
  return result == NVML_SUCCESS ? Gap::present : gap_for(cause_of(result));
}

void NvmlReader::check_soundness() const {
  if (!call_wanting_reset_.empty()) throw_nvml_error(call_wanting_reset_.c_str(), NVML_ERROR_RESET_REQUIRED);
}

Cell NvmlReader::text_or_gap(Gap gap, const TextBuffer& buffer) {
  if (gap != Gap::present) return gap;
  return buffer[0] == '\0' ? Cell(Gap::unsupported) : Cell(buffer.data());
}

Cell NvmlReader::watts(const Cell& milliwatts) {
  return milliwatts.number() ? Cell(*milliwatts.number() / 1000) : milliwatts;
}

Cell NvmlReader::named(const Cell& index, std::initializer_list<const char*> names) {
  if (!index.integer()) return index;
  const auto position = static_cast<std::size_t>(*index.integer());
  return position < names.size() ? std::string(names.begin()[position]) : index.to_string();
}

Cell NvmlReader::pci_address() const {
  nvmlPciInfo_t pci{};
  const Gap gap = ask(NVML(nvmlDeviceGetPciInfo_v3), &pci);
  return gap == Gap::present ? Cell(normal_pci_address(pci.busId)) : gap;
}

Cell NvmlReader::gsp_firmware_version() const {
  TextBuffer buffer{};
  return text_or_gap(ask(NVML(nvmlDeviceGetGspFirmwareVersion), buffer.data()), buffer);
}

Cell NvmlReader::ecc_errors(nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter) const {
  return number(NVML(nvmlDeviceGetTotalEccErrors), type, counter);
}

Cell NvmlReader::retired_pages(nvmlPageRetirementCause_t cause) const {
  unsigned count = 0;
  unsigned long long unused = 0;
  const nvmlReturn_t result = nvml_try(NVML(nvmlDeviceGetRetiredPages), device_, cause, &count, &unused);
  const Gap gap =
      result == NVML_ERROR_INSUFFICIENT_SIZE ? Gap::present : judge("nvmlDeviceGetRetiredPages", result);
  return gap == Gap::present ? Cell(count) : gap;
}

Cell NvmlReader::recovery_action() const {
  nvmlFieldValue_t field{recovery_action_field};
  Gap gap = ask(NVML(nvmlDeviceGetFieldValues), 1, &field);
  if (gap == Gap::present) gap = judge("nvmlDeviceGetFieldValues", field.nvmlReturn);
  if (gap != Gap::present) return gap;
  return named(field.value.uiVal, {"none", "gpu_reset", "node_reboot", "drain_p2p", "drain_and_reset"});
}

Cell NvmlReader::clock_event_reasons() const {
  const auto current = NVML(nvmlDeviceGetCurrentClocksEventReasons);
  return number(current.address ? current : NVML(nvmlDeviceGetCurrentClocksThrottleReasons));
}

Cell NvmlReader::processes(const std::string& function) const {
  // Asking with no room gives the count, so the versions' different structs do not matter.
  for (const char* version : {"_v3", "_v2", ""}) {
    const std::string name = function + version;
    unsigned count = 0;
    const nvmlReturn_t result =
        nvml_try(nvml_library().symbol<nvmlReturn_t(nvmlDevice_t, unsigned*, void*)>(name.c_str()), device_,
                 &count, nullptr);
    if (result == NVML_ERROR_FUNCTION_NOT_FOUND) continue;
    const Gap gap = result == NVML_ERROR_INSUFFICIENT_SIZE ? Gap::present : judge(name.c_str(), result);
    return gap == Gap::present ? Cell(count) : gap;
  }
  return Gap::unsupported;
}

std::string NvmlReader::nvlink_peer(unsigned link) const {
  const auto type = number(NVML(nvmlDeviceGetNvLinkRemoteDeviceType), link).integer();
  if (type == NVML_NVLINK_DEVICE_TYPE_SWITCH) return "switch";
  if (type == NVML_NVLINK_DEVICE_TYPE_IBMNPU) return "cpu";
  nvmlPciInfo_t pci{};
  if (ask(NVML(nvmlDeviceGetNvLinkRemotePciInfo_v2), link, &pci) != Gap::present) return "unknown";
  const std::string address = normal_pci_address(pci.busId);
  return address.empty() ? "unknown" : address;
}

const NvmlReader::Links& NvmlReader::nvlinks() {
  if (links_) return *links_;
  std::vector<int> states;
  std::vector<std::string> peers;
  Gap reason = Gap::unsupported;
  for (unsigned link = 0; link < most_nvlinks; ++link) {
    const Cell state = number(NVML(nvmlDeviceGetNvLinkState), link);
    if (!state.present()) {
      if (state.gap() != Gap::unsupported) reason = state.gap();
      continue;
    }
    states.push_back(state.integer() == NVML_FEATURE_ENABLED ? 1 : 0);
    peers.push_back(states.back() == 1 ? nvlink_peer(link) : "-");
  }
  if (states.empty()) return links_.emplace(Links{reason, reason, reason, reason});
  return links_.emplace(Links{states.size(), std::count(states.begin(), states.end(), 1),
                              fmt::to_string(fmt::join(states, ",")), fmt::to_string(fmt::join(peers, ","))});
}

NvmlReader::Fabric NvmlReader::fabric() const {
  nvmlGpuFabricInfo_t info{};
  Gap gap = ask(NVML(nvmlDeviceGetGpuFabricInfo), &info);
  if (gap == Gap::present && info.state == NVML_GPU_FABRIC_STATE_NOT_SUPPORTED) gap = Gap::unsupported;
  if (gap != Gap::present) return {gap, gap, gap};
  const Cell state = named(info.state, {"", "not_started", "in_progress", "completed"});
  if (info.state != NVML_GPU_FABRIC_STATE_COMPLETED) return {state, Gap::unsupported, Gap::unsupported};
  return {state, static_cast<int>(info.status), info.cliqueId};
}

}  // namespace gpucensus
