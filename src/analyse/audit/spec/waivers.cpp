#include "analyse/audit/spec/waivers.hpp"

#include "analyse/audit/reading.hpp"
#include "analyse/audit/subject.hpp"
#include "analyse/audit/words.hpp"
#include "base/pci_address.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "fleet/selection/gpu_names.hpp"
#include "fleet/series/scan_times.hpp"

namespace gpucensus::inline analyse::audit {
namespace {

Verdict waived(Verdict verdict, const Waiver& waiver) {
  verdict.severity = Severity::info;
  verdict.message += std::string(waiver_mark) + sentence(waiver.reason);
  verdict.remedy = "Remove the waiver when it no longer holds.";
  verdict.waived = true;
  return verdict;
}

// Whether the values are those that the waiver saw, or better.
bool is_no_worse(const Reading& now, const Waiver& waiver, TableKind table) {
  Reading seen;
  for (const auto& [name, text] : waiver.seen) {
    const auto value = now.find(name);
    if (value != now.end())
      seen[name] = value->second.number() ? Cell(std::strtod(text.c_str(), nullptr)) : Cell(text);
  }
  return waiver.seen.empty() || (!seen.empty() && !is_worse(now, seen, table));
}

// Whether `devices` names the subject. `rows` are the GPUs that it names.
bool is_chosen(const Census& census, const Subject& subject, std::string_view devices,
               const std::set<std::size_t>& rows) {
  if (devices.empty() || rows.contains(subject.device)) return true;
  return std::ranges::any_of(names_of(census, subject), [&](const std::string& name) {
    return std::ranges::any_of(split(devices, ','), [&](std::string_view typed) {
      return lower_case(trim(typed)) == lower_case(name) || is_same_pci_address(trim(typed), name);
    });
  });
}

}  // namespace

Waivers::Waivers(const Evidence& fleet) : fleet_(fleet) {
  if (!fleet.options.spec) return;
  today_ = day_of(scan_times(fleet.census).last);
  for (const Waiver& waiver : fleet.options.spec->waivers) {
    std::set<std::string, std::less<>> nodes(waiver.nodes.begin(), waiver.nodes.end());
    for (const std::string& name : waiver.nodes) {
      for (const std::size_t node : fleet.nodes_named(name)) nodes.emplace(fleet.node_name(node));
    }
    if (!waiver.devices.empty()) {
      for (const std::string& device : waiver.devices) by_device_.emplace(Key(waiver.rule, device), &waiver);
      nodes_of_[&waiver] = std::move(nodes);
      continue;
    }
    if (nodes.empty()) nodes.emplace();
    for (const std::string& node : nodes) by_node_.emplace(Key(waiver.rule, node), &waiver);
  }
}

std::vector<const Waiver*> Waivers::candidates(std::string_view rule, const Subject& subject) const {
  const std::string node(subject.node == none ? subject.name : fleet_.node_name(subject.node));
  std::vector<const Waiver*> found;
  for (const std::string& device : names_of(fleet_.census, subject)) {
    for (auto [entry, last] = by_device_.equal_range(Key(rule, lower_case(device))); entry != last; ++entry) {
      const auto& nodes = nodes_of_.at(entry->second);
      if (nodes.empty() || nodes.contains(node)) found.push_back(entry->second);
    }
  }
  for (const std::string& name : {node, std::string()}) {
    for (auto [entry, last] = by_node_.equal_range(Key(rule, name)); entry != last; ++entry)
      found.push_back(entry->second);
  }
  return found;
}

std::optional<Verdict> Waivers::revise(const Rule& rule, const Verdict& verdict, const Subject& subject) {
  if (verdict.severity == Severity::info) return std::nullopt;
  std::vector<const Waiver*> waivers = candidates(rule.name, subject);
  // A waiver of `vbios` also covers what the spec expects of vbios_version.
  if (const Rule* const specialist = rule.basis == Basis::declared ? rule_for(verdict.column) : nullptr)
    std::ranges::copy(candidates(specialist->name, subject), std::back_inserter(waivers));
  if (waivers.empty()) return std::nullopt;
  const Reading reading = reading_of(fleet_, rule, verdict, subject);
  std::optional<Verdict> standing;
  for (const Waiver* waiver : waivers) {
    if (verdict.severity < waiver->severity || !is_no_worse(reading, *waiver, subject.table)) continue;
    matched_.insert(waiver);
    if (waiver->until.empty() || today_ <= waiver->until) return waived(verdict, *waiver);
    standing = verdict;
    standing->message += fmt::format(" Its waiver expired after {}.", waiver->until);
  }
  return standing;
}

void Waivers::apply(const Rule& rule, Verdicts& verdicts) {
  if (by_node_.empty() && by_device_.empty()) return;
  verdicts.revise(
      fleet_, [&](const Verdict& verdict, const Subject& subject) { return revise(rule, verdict, subject); });
}

std::vector<std::string> Waivers::remarks(const Scope& scope, const Result& result) const {
  std::vector<std::string> remarks;
  if (!fleet_.options.spec) return remarks;
  for (const Waiver& waiver : fleet_.options.spec->waivers) {
    const auto found = std::ranges::find(result.judged, waiver.rule, &Judged::rule);
    // Its rule is only for `accept`.
    if (found == result.judged.end()) continue;
    const Judged& judged = *found;
    const bool was_judged = waiver.nodes.empty()
                                ? fleet_.options.nodes.empty() && std::ranges::count(judged.nodes, true) > 0
                                : std::ranges::all_of(waiver.nodes, [&](const std::string& name) {
                                    const Rows& named = fleet_.nodes_named(name);
                                    // A name that no node of a whole census has is mistyped.
                                    return named.empty() ? fleet_.options.nodes.empty()
                                                         : scope.nodes[named[0]] && judged.nodes[named[0]];
                                  });
    const bool has_expired = !waiver.until.empty() && today_ > waiver.until;
    if (!has_expired && (!was_judged || matched_.contains(&waiver))) continue;
    remarks.push_back(fmt::format("{}: line {}: the waiver of {} {}.", fleet_.options.spec->source,
                                  waiver.line, waiver.rule,
                                  has_expired ? "expired after " + waiver.until : "matches nothing"));
  }
  return remarks;
}

std::vector<Waiver> draft_waivers(const Evidence& fleet, const Rule& rule, const Verdicts& verdicts,
                                  std::string_view devices) {
  std::set<std::size_t> rows;
  const GpuFinder finder(fleet.census);
  for (const std::string_view name : split(devices, ',')) {
    for (const std::size_t row : finder.find(name)) rows.insert(row);
  }
  std::vector<Waiver> waivers;
  for (const auto& [verdict, subjects] : verdicts.given) {
    if (verdict.severity == Severity::info) continue;
    for (const Subject& subject : subjects.each(fleet)) {
      if (!is_chosen(fleet.census, subject, devices, rows)) continue;
      const Identity identity = identity_of(fleet.census, rule, verdict, subject);
      Waiver waiver{identity.rule,
                    {subject.node == none ? subject.name : std::string(fleet.node_name(subject.node))}};
      std::erase(waiver.nodes, "");
      const std::vector<std::string> names = names_of(fleet.census, subject);
      const std::string& lasting = identity.card.empty() ? identity.address : identity.card;
      if (!names.empty()) waiver.devices = {std::ranges::count(names, lasting) > 0 ? lasting : names[0]};
      for (const auto& [column, value] : reading_of(fleet, rule, verdict, subject))
        waiver.seen[column] = value.to_string();
      std::erase_if(waiver.seen, [](const auto& entry) { return entry.second.empty(); });
      waiver.severity = verdict.severity;
      // Nodes that have the same finding share a waiver.
      const auto like = std::ranges::find_if(waivers, [&](const Waiver& other) {
        return std::tie(other.devices, other.seen, other.severity) ==
               std::tie(waiver.devices, waiver.seen, waiver.severity);
      });
      like == waivers.end() || waiver.nodes.empty() ? waivers.push_back(std::move(waiver))
                                                    : like->nodes.push_back(waiver.nodes[0]);
    }
  }
  return waivers;
}

}  // namespace gpucensus::analyse::audit
