#include "audit/waivers.hpp"

#include "audit/words.hpp"

namespace gpucensus::audit {

Waivers::Waivers(const Fleet& fleet) : fleet_(fleet) {
  if (!fleet.options.spec) return;
  for (const Waiver& waiver : fleet.options.spec->waivers) {
    if (waiver.devices.empty()) index_[{waiver.rule, ""}].push_back(entries_.size());
    for (const std::string& device : waiver.devices)
      index_[{waiver.rule, lower_case(device)}].push_back(entries_.size());
    Entry& entry = entries_.emplace_back(Entry{&waiver});
    for (const std::string& name : waiver.nodes) {
      entry.nodes.insert(name);
      for (const std::size_t node : fleet.nodes_named(name)) entry.nodes.emplace(fleet.node_name(node));
    }
  }
}

const Waiver* Waivers::find(std::string_view rule, std::string_view node, std::size_t device) const {
  std::vector<std::string> keys{""};
  if (device != none) {
    for (const char* column : {"uuid", "pci_address"})
      keys.push_back(lower_case(fleet_.devices[column].text(device)));
  }
  for (const std::string& key : keys) {
    const auto found = index_.find({rule, key});
    if (found == index_.end()) continue;
    for (const std::size_t index : found->second) {
      if (entries_[index].nodes.empty() || entries_[index].nodes.contains(node))
        return entries_[index].waiver;
    }
  }
  return nullptr;
}

void Waivers::apply(const Rule& rule, Verdicts& verdicts) const {
  if (entries_.empty()) return;
  std::map<Verdict, Subjects> sorted;
  for (const auto& entry : verdicts.given) {
    const Verdict& verdict = entry.first;
    std::map<const Waiver*, Subjects> by_waiver;
    const auto part = [&](std::string_view node, std::size_t device) -> Subjects& {
      return by_waiver[verdict.severity == Severity::info ? nullptr : find(rule.name, node, device)];
    };
    for (const std::size_t node : entry.second.nodes)
      part(fleet_.node_name(node), none).nodes.push_back(node);
    for (const std::size_t row : entry.second.devices)
      part(fleet_.node_name(fleet_.node_of[row]), row).devices.push_back(row);
    for (const std::string& name : entry.second.strangers) part(name, none).strangers.push_back(name);
    for (const auto& [waiver, subjects] : by_waiver) {
      sorted[waiver ? Verdict{Severity::info,
                              fmt::format("{} Waived: {}", verdict.message, sentence(waiver->reason)),
                              "Remove the waiver when it no longer holds.", verdict.column}
                    : verdict]
          .add(subjects);
    }
  }
  verdicts.given = std::move(sorted);
}

}  // namespace gpucensus::audit
