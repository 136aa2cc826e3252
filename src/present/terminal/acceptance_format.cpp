#include "present/terminal/acceptance_format.hpp"

#include <fmt/format.h>
#include <map>
#include <nlohmann/json.hpp>
#include "base/hostlist.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace gpucensus::present {

std::string format_decisions(const audit::Acceptance& acceptance) {
  return fmt::format("{} of {} accepted, {} rejected, {} untested",
                     acceptance.count(audit::Decision::accepted), counted(acceptance.nodes.size(), "node"),
                     acceptance.count(audit::Decision::rejected),
                     acceptance.count(audit::Decision::untested));
}

std::string format_acceptance(const audit::Acceptance& acceptance, const audit::Result& result,
                              const Style& style) {
  constexpr std::array tones{Tone::good, Tone::bad, Tone::warning};
  std::map<std::pair<audit::Decision, std::vector<std::string>>, std::vector<std::string>> alike;
  for (const audit::NodeDecision& node : acceptance.nodes)
    alike[{node.decision, node.reasons}].push_back(node.name);
  std::vector<GridRow> rows;
  for (const auto& [key, names] : alike) {
    rows.push_back({{std::string(name_of(key.first)), fold_hostlist(names)},
                    tones.at(static_cast<std::size_t>(key.first))});
    for (const std::string& reason : key.second) rows.push_back({{"", reason}});
  }
  for (const audit::Finding* defect : acceptance.defects) {
    if (defect->nodes.empty())
      rows.push_back(
          {{"fabric", fmt::format("{} {}: {}", defect->place, defect->rule, defect->message)}, Tone::bad});
  }
  for (const audit::Finding& fixed : result.cleared)
    rows.push_back({{"fixed", fmt::format("{} {}: {}", fixed.place, fixed.rule, fixed.message)}, Tone::good});
  std::string omitted;
  for (const auto& [count, test] :
       {std::pair(acceptance.without_burn_in, "a burn-in (--measure-seconds)"),
        {acceptance.without_network_test, "a test of the network (--measure-network)"}}) {
    if (count > 0) omitted += fmt::format("Accepted without {}: {}.\n", test, counted(count, "node"));
  }
  return fmt::format("{}\n{}{}.\n", format_grid(rows, style), omitted, format_decisions(acceptance));
}

std::string format_acceptance_json(const audit::Acceptance& acceptance, const audit::Result& result) {
  Json document{{"nodes", Json::array()}};
  for (const audit::NodeDecision& node : acceptance.nodes)
    document["nodes"].push_back(
        {{"name", node.name}, {"verdict", name_of(node.decision)}, {"reasons", node.reasons}});
  if (result.lessons) document["fixed"] = Json::array();
  for (const audit::Finding& fixed : result.cleared)
    document["fixed"].push_back(
        {{"rule", fixed.rule}, {"nodes", fixed.nodes}, {"place", fixed.place}, {"message", fixed.message}});
  return json_document(document);
}

}  // namespace gpucensus::present
