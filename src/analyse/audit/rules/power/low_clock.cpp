#include "analyse/audit/cards.hpp"
#include "analyse/audit/peers.hpp"

namespace gpucensus::inline analyse::audit {
namespace {

constexpr Threshold clock_floor{"clock_floor_percent", 50,
                                "the share of its usual SM clock that a GPU must be free to reach"};

// A power limit that really binds leaves more of the clock than this, or draws more of its watts.
bool is_stuck(const Evidence& fleet, std::size_t row, ColumnId clock, ColumnId draw, double least) {
  const auto value = [&](ColumnId column) { return fleet.devices[column].number(row); };
  return value(clock) > 0 && value(clock) < least / 2 && value(draw) > 0 &&
         value(draw) < value(device::power_limit_enforced).value_or(0) / 2;
}

// Whether a job kept it busy up to the moment at which its clock was read.
bool is_at_full_work(const Evidence& fleet, const Activities& activities, std::size_t row) {
  constexpr std::int64_t fully_used = 90, gpu_idle = 0x1;
  return fleet.devices[device::gpu_utilization].integer(row) >= fully_used &&
         (fleet.devices[device::clock_event_reasons].integer(row).value_or(gpu_idle) & gpu_idle) == 0 &&
         activities.when_read(row) == Activity::working;
}

// An H200 at its lowest power limit ran at a third of its clock, and its driver named no reason.
Verdict slow_under_load(const Evidence& fleet, std::size_t row, double clock, double usual) {
  const std::string slow = fmt::format("{:.0f} of {:.0f} MHz under load", clock, usual);
  const double limit = fleet.devices[device::power_limit_enforced].number(row).value_or(0),
               full = fleet.devices[device::power_limit_default].number(row).value_or(0);
  if (limit == 0 || limit >= full) return {Severity::warn, slow + ".", "", device::sustained_sm_clock};
  return {Severity::warn, fmt::format("{}, with its power capped at {} of {} W.", slow, limit, full),
          "Lift the cap with nvidia-smi -pl or in the BMC, and measure again.", device::sustained_sm_clock};
}

void check_low_clock(const Evidence& fleet, Verdicts& verdicts) {
  constexpr std::int64_t power_cap = 0x4;
  const Column& sustained = fleet.devices[device::sustained_sm_clock];
  const Column& reasons = fleet.devices[device::clock_event_reasons_under_load];
  const double share = fleet.limit(clock_floor) / 100;
  const Activities activities(fleet);
  for (const std::size_t row : fleet.all_devices()) {
    const double usual = usual_sm_clock(fleet, row).value_or(0);
    // A small card's power limit can cost it more than half of its clock.
    const bool is_capped =
        (reasons.integer(row).value_or(power_cap) & power_cap) != 0 &&
        !is_stuck(fleet, row, device::sustained_sm_clock, device::power_draw_under_load, share * usual);
    if (const auto held = held_sm_clock(fleet, row); held && static_cast<double>(*held) < share * usual) {
      verdicts.on_device(
          row, {Severity::warn, fmt::format("The SM clock is held at {} of {:.0f} MHz.", *held, usual)});
    } else if (const auto clock = sustained.number(row); clock && !is_capped && *clock < share * usual) {
      verdicts.on_device(row, slow_under_load(fleet, row, *clock, usual));
    } else if (is_at_full_work(fleet, activities, row) &&
               is_stuck(fleet, row, device::sm_clock, device::power_draw, share * usual)) {
      verdicts.on_device(
          row, {Severity::warn, fmt::format("{} of {:.0f} MHz under a job.",
                                            fleet.devices[device::sm_clock].cell(row).to_string(), usual)});
    }
  }
}

}  // namespace

Rule low_clock_rule() {
  return {
      .name = "low-clock",
      .basis = Basis::fault,
      .explanation =
          "Warns of a GPU whose SM clock is set far below its usual one, or stays there under load although "
          "the power limit is not reached. Under a job, or where the driver names the power limit as the "
          "reason, it takes a clock under half of the threshold and a draw under half of the limit.",
      .source =
          "The card's default application clock, or else its highest clock. The share is this project's own.",
      .remedy = "Reset its clocks with nvidia-smi -rgc and -rac; if that does not help, reset the GPU.",
      .thresholds = {clock_floor},
      .evidence = {device::sm_clock},
      .also_reads =
          joined({device::sustained_sm_clock, device::clock_event_reasons_under_load, device::power_draw,
                  device::power_draw_under_load, device::power_limit_enforced, device::power_limit_default},
                 joined(clock_columns(), Activities::columns())),
      .explained_by = {"hardware-slowdown", "locked-clocks", "sustained-clock"},
      .check = check_low_clock};
}

}  // namespace gpucensus::analyse::audit
