#include <set>

#include "analyse/audit/rule.hpp"
#include "analyse/audit/words.hpp"
#include "census/status.hpp"
#include "fleet/series/node_identity.hpp"

namespace gpucensus::inline analyse::audit {
namespace {

// Whether an import found no driver on a machine that, for all that is known, has no GPU either.
bool may_need_no_driver(const Evidence& fleet, std::size_t node) {
  const Census& census = fleet.census;
  return census[node::status].text(node) == node_status::driver_error &&
         !census[node::rank_count].has(node) && census[node::gpu_count].gap(node) == Gap::skipped &&
         fleet.gpus_of[node].empty() && census.table(TableKind::xids).rows_of(node).count == 0;
}

// The names, less their digits, of which at least every other node has GPUs.
std::set<std::string_view> families_with_gpus(const Evidence& fleet) {
  std::map<std::string_view, std::ptrdiff_t> lead;
  for (const std::size_t node : fleet.all_nodes())
    lead[fleet.shapes[node].family] += fleet.gpus_of[node].empty() ? -1 : 1;
  std::set<std::string_view> families;
  for (const auto& [family, votes] : lead) {
    if (votes >= 0) families.insert(family);
  }
  return families;
}

void check_node_status(const Evidence& fleet, Verdicts& verdicts) {
  const Column& status = fleet.census.nodes[node::status];
  const Column& detail = fleet.census.nodes[node::status_detail];
  if (fleet.census.nodes.rows() == 0) verdicts.skipped_because = "the census has no node";
  const std::set<std::string_view> gpu_families = families_with_gpus(fleet);
  for (const std::size_t node : fleet.all_nodes()) {
    if (may_need_no_driver(fleet, node) && !gpu_families.contains(fleet.shapes[node].family)) {
      verdicts.on_node(node, {gpu_families.empty() ? Severity::warn : Severity::info,
                              "No driver is loaded, and nothing shows that the node has a GPU.",
                              "If it has one, try modprobe nvidia, and read dmesg.",
                              {},
                              Concern::fleet});
      verdicts.cannot_judge_node(node, "no GPU was seen on {}");
      continue;
    }
    if (node_status::is_fault(status.text(node))) {
      const auto [account, advice] = split_advice(detail.text(node));
      verdicts.on_node(node,
                       {Severity::fail, describe_status(status.text(node), account), std::string(advice)});
    }
    if (status.text(node) == node_status::no_gpus) verdicts.cannot_judge_node(node, "no GPU was seen on {}");
    if (status.text(node) == node_status::unchecked) {
      verdicts.on_node(node, {Severity::warn,
                              describe_status(status.text(node), detail.text(node)),
                              "Read it again: until then, nothing is known of it.",
                              {},
                              Concern::fleet});
    } else if (!fleet.is_imported(node) && lacks_some_gpus(fleet.census, node)) {
      verdicts.on_node(
          node, {Severity::info, std::string(detail.text(node)), "Scan it again.", {}, Concern::fleet});
      verdicts.cannot_judge_node(node, "a card has left {} since the scan");
    } else if (fleet.is_imported(node) && status.text(node) == node_status::ok &&
               !detail.text(node).empty()) {
      verdicts.on_node(node, {Severity::info,
                              std::string(detail.text(node)),
                              "Import its whole output, taken without -i.",
                              {},
                              Concern::fleet});
      verdicts.cannot_judge_node(node, "the output of {} lacks some GPUs");
    }
  }
}

}  // namespace

Rule node_status_rule() {
  return {.name = "node-status",
          .basis = Basis::fault,
          .explanation =
              "Fails a node whose status is driver_error, timeout or absent. Warns of one that is unchecked, "
              "because the scan or the import had trouble of its own. A node without GPUs is no fault, nor "
              "is an imported one without a driver, unless half of the nodes of like names have GPUs.",
          .source = "The scan's own attempt to list the node's GPUs.",
          .remedy = "Check that the node is up and its driver loads, then scan it again.",
          .check = check_node_status};
}

}  // namespace gpucensus::analyse::audit
