#include "audit/rule.hpp"
#include "model/hostlist.hpp"

namespace gpucensus::audit {
namespace {

void check_sm_slow(const Fleet& fleet, Verdicts& verdicts) {
  const SmMatrix& cycles = fleet.census.sms["cycles"];
  const Column& others = fleet.devices["compute_processes"];
  const double allowed = 1 + fleet.thresholds.slow_sm_percent / 100;
  std::vector<std::int32_t> counts;
  for (const std::size_t row : fleet.all_devices()) {
    if (!cycles.has(row) || others.integer(row) > 0) continue;
    counts.clear();
    for (std::size_t smid = 0; smid < cycles.width(); ++smid) {
      if (const std::int32_t count = cycles.at(row, smid); count > 0) counts.push_back(count);
    }
    if (counts.empty()) continue;
    const double slowest = *std::max_element(counts.begin(), counts.end());
    // Spares a healthy GPU the search for its median.
    if (slowest <= allowed * *std::min_element(counts.begin(), counts.end())) continue;
    std::sort(counts.begin(), counts.end());
    const double median = counts[(counts.size() - 1) / 2];
    std::vector<int> slow;
    for (std::size_t smid = 0; smid < cycles.width(); ++smid) {
      if (cycles.at(row, smid) > allowed * median) slow.push_back(static_cast<int>(smid));
    }
    if (slow.empty()) continue;
    verdicts.on_device(
        row, {Severity::fail,
              fmt::format("SM {} took {}{:.0f}% more cycles than the median of {} SMs.", fold_numbers(slow),
                          slow.size() > 1 ? "up to " : "", 100 * (slowest / median - 1), counts.size())});
  }
}

}  // namespace

Rule sm_slow_rule() {
  return {.name = "sm-slow",
          .basis = Basis::fault,
          .explanation =
              "Fails a GPU with an SM that took over 10% more cycles than the median of its SMs (threshold "
              "`slow_sm_percent`). A GPU that another process used is left out.",
          .remedy = "Measure again on the idle node; have the card replaced if the same SM is slow.",
          .evidence = {"cycles"},
          .also_reads = {"compute_processes"},
          .check = check_sm_slow};
}

}  // namespace gpucensus::audit
