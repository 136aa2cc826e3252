#include "analyse/audit/acceptance.hpp"

#include <fmt/ranges.h>
#include <map>
#include <set>
#include "analyse/audit/request.hpp"
#include "analyse/audit/words.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "census/status.hpp"

namespace gpucensus::inline analyse::audit {
namespace {

// Empty if it has been through every test.
std::string why_untested(const Census& census, std::size_t node, std::size_t gpu) {
  const Rows instances = census.instances_of(node, gpu);
  const std::string_view status = census[device::status].text(gpu);
  const auto asked = census[device::load_seconds].number(gpu),
             done = census[device::load_seconds_done].number(gpu);
  if (done && done < asked)
    return fmt::format("The burn-in was stopped after {:g} of {:g} s.", *done, asked.value_or(0));
  if (status != device_status::ok)
    return describe_status(status, split_advice(census[device::status_detail].text(gpu)).account);
  if (census[device::mig_mode].integer(gpu) == 1 || !instances.empty())
    return "A GPU in MIG mode cannot be tested whole.";
  const bool was_swept =
      census[device::memory_errors].has(gpu) || census[device::memory_errors].gap(gpu) == Gap::unsupported;
  if (census[device::sms_failed].has(gpu) && was_swept) return "";
  return std::string(
      trim(fmt::format("A GPU was not measured in full. {}", census[device::notes].text(gpu))));
}

std::set<std::string> why_untested(const Census& census, std::size_t node) {
  const std::string_view status = census[node::status].text(node);
  if (!node_status::was_read(status))
    return {describe_status(status, split_advice(census[node::status_detail].text(node)).account)};
  const Rows gpus = census.gpus_of(node);
  if (gpus.empty()) return {"No GPU was seen."};
  const bool has_results =
      std::ranges::any_of(gpus, [&](std::size_t gpu) { return census[device::sms_failed].has(gpu); });
  if (!has_results && census[node::tests_requested].text(node).find("measure") == std::string_view::npos)
    return {census[node::rank_count].integer(node) > 0 ? "It was scanned without --measure."
                                                       : "It was imported, and not measured."};
  std::set<std::string> reasons;
  for (const std::size_t gpu : gpus) reasons.insert(why_untested(census, node, gpu));
  reasons.erase("");
  return reasons;
}

std::string reason_of(const Census& census, const Finding& finding, std::size_t node) {
  std::vector<std::string_view> slots;
  for (const std::size_t row : census.devices_of(node)) {
    if (std::ranges::binary_search(finding.device_rows, row))
      slots.push_back(census[device::pci_address].text(row));
  }
  const std::string where = slots.size() > 1 && slots.size() == census.gpus_of(node).size()
                                ? "all GPUs"
                                : fmt::to_string(fmt::join(slots, ","));
  return fmt::format("{}{}{}: {}", finding.rule, where.empty() ? "" : ", ", where, finding.message);
}

}  // namespace

std::size_t Acceptance::count(Decision decision) const {
  return static_cast<std::size_t>(std::ranges::count(nodes, decision, &NodeDecision::decision));
}

Acceptance decide(const Census& census, const Result& result) {
  Acceptance acceptance;
  std::vector<std::vector<std::string>> faults(census.nodes.rows());
  std::vector<std::set<std::string>> doubts(census.nodes.rows());
  for (const Finding& finding : result.findings) {
    if (finding.severity == Severity::info) continue;
    bool is_defect = finding.nodes.empty();
    for (const std::size_t node : finding.node_rows) {
      // A split, or trouble with the scan, is no fault of one node. Nor is it a pass.
      if (finding.concern == Concern::fleet || census[node::status].text(node) == node_status::absent) {
        doubts[node].insert(reason_of(census, finding, node));
      } else {
        faults[node].push_back(reason_of(census, finding, node));
        is_defect = true;
      }
    }
    if (is_defect) acceptance.defects.push_back(&finding);
  }
  const Rows node_of = census.node_rows();
  for (const auto* list : {&result.skipped, &result.partly_skipped}) {
    for (const Skipped& skipped : *list) {
      if (skipped.lack != Lack::data) continue;
      const std::string reason =
          fmt::format("{} was not checked: {}", skipped.rule, sentence(skipped.reason));
      for (const std::size_t node : skipped.node_rows) doubts[node].insert(reason);
      for (const std::size_t row : skipped.device_rows) doubts[node_of[row]].insert(reason);
    }
  }
  for (const std::size_t node : census.nodes.all_rows()) {
    // The gaps follow from a test that did not run.
    std::set<std::string> lacks = why_untested(census, node);
    if (lacks.empty()) lacks = std::move(doubts[node]);
    const Decision decision = !faults[node].empty() ? Decision::rejected
                              : lacks.empty()       ? Decision::accepted
                                                    : Decision::untested;
    if (decision == Decision::accepted) {
      const auto was_burnt_in = [&](std::size_t gpu) { return census[device::load_seconds_done].has(gpu); };
      if (!std::ranges::all_of(census.gpus_of(node), was_burnt_in)) ++acceptance.without_burn_in;
      if (!census.table(TableKind::transfers).was_read(node)) ++acceptance.without_network_test;
    }
    acceptance.nodes.push_back(
        {std::string(census[node::name].text(node)), node, decision,
         decision == Decision::rejected ? std::move(faults[node]) : std::vector(lacks.begin(), lacks.end())});
  }
  for (const Absentee& absent : result.absent_nodes)
    acceptance.nodes.push_back(
        {absent.name, none, Decision::untested, {"It is in the spec, but not in the census."}});
  std::ranges::stable_sort(acceptance.nodes, natural_less, &NodeDecision::name);
  return acceptance;
}

}  // namespace gpucensus::analyse::audit
