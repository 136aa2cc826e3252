#include <fmt/ranges.h>

#include <set>

#include "audit/audit.hpp"
#include "audit/words.hpp"
#include "model/hostlist.hpp"
#include "model/text.hpp"

namespace gpucensus::audit {
namespace {

std::string shell_quoted(std::string_view text) {
  return fmt::format("'{}'", fmt::join(split(text, '\''), "'\\''"));
}

// The failures of each node. A node that the census lacks was not examined, and is not drained.
std::map<std::string_view, std::vector<std::string>> failures_by_node(const Census& census,
                                                                      const Result& result) {
  const std::vector<std::size_t> node_of = census.node_rows();
  std::map<std::string_view, std::vector<std::string>> failures;
  for (const Finding& finding : result.findings) {
    if (finding.severity != Severity::fail) continue;
    std::map<std::size_t, std::set<std::string_view>> addresses;
    for (const std::size_t row : finding.device_rows)
      addresses[node_of[row]].insert(census.devices["pci_address"].text(row));
    for (const std::size_t node : finding.node_rows) {
      std::vector<std::string>& known = failures[census.nodes["name"].text(node)];
      const std::string what(trim(fmt::format("{} {}", finding.rule, fmt::join(addresses[node], ","))));
      // `sinfo -R` has little room: only a node's first failure gives its evidence.
      known.push_back(known.empty() ? fmt::format("{} ({})", what, shorten(finding.message, 100)) : what);
    }
  }
  return failures;
}

}  // namespace

std::string format_drain_commands(const Census& census, const Result& result) {
  constexpr std::size_t longest_reason = 240;
  std::string script;
  // A second command would replace a node's reason, so nodes are grouped by their whole reason.
  std::map<std::string, std::vector<std::string>> nodes_by_reason;
  for (const auto& [name, failures] : failures_by_node(census, result)) {
    if (is_plain_host_name(name)) {
      nodes_by_reason[shorten(printable(fmt::format("gpucensus: {}", fmt::join(failures, "; "))),
                              longest_reason)]
          .emplace_back(name);
    } else {
      script += fmt::format("# Not drained, since Slurm could take the name for other nodes: {}\n",
                            printable(shorten(name, 80)));
    }
  }
  std::map<std::string, std::string, decltype(&natural_less)> commands(natural_less);
  for (const auto& [reason, nodes] : nodes_by_reason) commands[fold_hostlist(nodes)] = reason;
  for (const auto& [nodes, reason] : commands)
    script += fmt::format("scontrol update NodeName={} State=DRAIN Reason={}\n", shell_quoted(nodes),
                          shell_quoted(reason));
  return script;
}

}  // namespace gpucensus::audit
