#include "analyse/audit/rule.hpp"

#include <fmt/ranges.h>

#include "analyse/audit/audit.hpp"
#include "base/text.hpp"

namespace gpucensus::inline analyse::audit {
namespace {

std::string wrapped(std::string_view text) {
  constexpr std::size_t width = 100;
  std::string lines, line;
  for (const std::string_view word : split(text, ' ')) {
    if (!line.empty() && line.size() + 1 + word.size() > width) lines += std::exchange(line, "") + '\n';
    line += fmt::format("{}{}", line.empty() ? "" : " ", word);
  }
  return lines + line + '\n';
}

std::vector<Rule> by_basis(std::vector<Rule> rules) {
  std::stable_sort(rules.begin(), rules.end(),
                   [](const Rule& left, const Rule& right) { return left.basis < right.basis; });
  return rules;
}

}  // namespace

void Subjects::insert(const Subject& subject) {
  if (subject.is_of_fabric()) return parts.push_back(subject);
  if (subject.node == none) {
    strangers.push_back(subject.name);
  } else if (subject.table == TableKind::nodes) {
    nodes.push_back(subject.node);
  } else if (subject.table == TableKind::devices && subject.device != none) {
    devices.push_back(subject.device);
  } else {
    parts.push_back(subject);
  }
}

std::vector<Subject> Subjects::each(const Fleet& fleet) const {
  std::vector<Subject> all = parts;
  all.reserve(parts.size() + nodes.size() + devices.size() + strangers.size());
  for (const std::size_t node : nodes) all.push_back({TableKind::nodes, node, node});
  for (const std::size_t row : devices) all.push_back({TableKind::devices, row, fleet.node_of[row], row});
  for (const std::string& name : strangers) all.push_back({.name = name});
  return all;
}

void Verdicts::revise(const Fleet& fleet,
                      const std::function<std::optional<Verdict>(const Verdict&, const Subject&)>& revise) {
  for (const auto& [verdict, subjects] : std::exchange(given, {})) {
    Subjects& unchanged = given[verdict];
    for (const Subject& subject : subjects.each(fleet)) {
      std::optional<Verdict> revised = revise(verdict, subject);
      (revised ? given[std::move(*revised)] : unchanged).insert(subject);
    }
  }
}

bool Rule::may_blame_ports() const {
  const auto is_of_ports = [](ColumnId column) {
    return column.table == TableKind::nics || column.table == TableKind::transfers ||
           info_of(column.table).is_fleet_table;
  };
  return std::ranges::any_of(evidence, is_of_ports) || std::ranges::any_of(also_reads, is_of_ports);
}

const std::vector<Rule>& all_rules() {
#define RULE(name) name##_rule(),
  static const std::vector<Rule> rules = by_basis({
#include "analyse/audit/rules.def"
  });
#undef RULE
  return rules;
}

const std::vector<Threshold>& all_thresholds() {
  static const std::vector<Threshold> thresholds = [] {
    std::vector<Threshold> found;
    for (const Rule& rule : all_rules()) {
      for (const Threshold& threshold : rule.thresholds) {
        if (std::ranges::count(found, threshold.name, &Threshold::name) == 0) found.push_back(threshold);
      }
    }
    return found;
  }();
  return thresholds;
}

const Rule* rule_for(std::string_view column_path) {
  static const auto by_column = [] {
    std::map<std::string, const Rule*, std::less<>> judges;
    for (const Basis basis : {Basis::peers, Basis::fault}) {
      for (const Rule& rule : all_rules()) {
        if (rule.basis != basis) continue;
        for (const ColumnId column : rule.evidence) judges.emplace(ColumnPath(column), &rule);
      }
    }
    return judges;
  }();
  const auto found = by_column.find(column_path);
  return found == by_column.end() ? nullptr : found->second;
}

bool is_delivery_rule(std::string_view name) {
  return std::ranges::any_of(
      all_rules(), [&](const Rule& rule) { return rule.name == name && rule.basis == Basis::delivery; });
}

std::string describe_rules() {
  constexpr std::array headings{"Faults in themselves", "The odd one out among its peers",
                                "Against its own past", "Against what was declared", "Only for `accept`"};
  std::string text = "# Audit rules\n\nThis is the output of `gpucensus audit --list-rules`.\n";
  std::optional<Basis> section;
  for (const Rule& rule : all_rules()) {
    if (std::exchange(section, rule.basis) != rule.basis)
      text += fmt::format("\n## {}\n", headings.at(static_cast<std::size_t>(rule.basis)));
    std::string about(rule.explanation);
    const std::vector<ColumnPath> paths(rule.evidence.begin(), rule.evidence.end());
    const std::vector<std::string_view> evidence(paths.begin(), paths.end());
    if (!evidence.empty()) about += fmt::format(" Reads `{}`.", fmt::join(evidence, "`, `"));
    if (!rule.explained_by.empty())
      about += fmt::format(" Silent on what is already reported by {}.", fmt::join(rule.explained_by, ", "));
    text += fmt::format("\n### {}\n\n{}\n{}", rule.name, wrapped(about),
                        wrapped(fmt::format("Remedy: {}", rule.remedy)));
    if (!rule.source.empty()) text += '\n' + wrapped(fmt::format("Source: {}", rule.source));
    for (const Threshold& limit : rule.thresholds)
      text += '\n' + wrapped(fmt::format(
                         "Threshold `{}`, {:.15g}{}: {}.", limit.name, limit.usual,
                         limit.at_delivery ? fmt::format(", and {:g} for `accept`", *limit.at_delivery) : "",
                         limit.limits));
  }
  return text;
}

}  // namespace gpucensus::analyse::audit
