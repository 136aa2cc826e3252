#include "audit/peers.hpp"

namespace gpucensus::audit {
namespace {

// 0 for a card's only GPU; the GPUs of one board follow each other and share its serial.
Rows places_on_board(const Fleet& fleet) {
  const Column& serial = fleet.devices["serial"];
  const Column& shares_board = fleet.devices["multi_gpu_board"];
  Rows places(fleet.devices.rows());
  std::vector<bool> is_multiple(fleet.model_names.size());
  for (const std::size_t row : fleet.all_devices()) {
    if (shares_board.integer(row) > 0) is_multiple[fleet.model_of[row]] = true;
  }
  for (const Rows& gpus : fleet.gpus_of) {
    for (std::size_t index = 1; index < gpus.size(); ++index) {
      const std::size_t row = gpus[index], previous = gpus[index - 1];
      if (fleet.model_of[row] != fleet.model_of[previous]) continue;
      const auto is_real = [&](std::size_t gpu) {
        return serial.text(gpu).find_first_not_of('0') != std::string_view::npos;
      };
      const bool same_board = is_real(row) && is_real(previous)
                                  ? serial.text(row) == serial.text(previous)
                                  : is_multiple[fleet.model_of[row]] && places[previous] == 0;
      if (same_board) places[row] = places[previous] + 1;
    }
  }
  return places;
}

void check_vbios(const Fleet& fleet, Verdicts& verdicts) {
  const Rows places = places_on_board(fleet);
  find_odd_values(fleet, verdicts,
                  {{.columns = {"vbios_version"}, .wording = "VBIOS {}", .alike = [&](std::size_t row) {
                      return fmt::to_string(places[row]);
                    }}});
}

}  // namespace

Rule vbios_rule() {
  return {.name = "vbios",
          .basis = Basis::peers,
          .explanation =
              "Warns of a VBIOS that differs from that of the same model in nodes of its kind. The GPUs of a "
              "board such as the K80 have one each, and are compared half with half.",
          .remedy = "Flash the firmware bundle that its peers have.",
          .evidence = {"vbios_version"},
          .also_reads = {"serial", "multi_gpu_board"},
          .check = check_vbios};
}

}  // namespace gpucensus::audit
