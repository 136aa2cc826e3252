#pragma once

#include <fmt/format.h>

#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "analyse/audit/column_path.hpp"
#include "analyse/audit/evidence.hpp"

namespace gpucensus::inline analyse::audit {

// What a rule says about some nodes, GPUs or rows of a node table. Those with equal verdicts share one
// finding.
struct Verdict {
  Severity severity;
  std::string message;
  // Empty for the rule's own.
  std::string remedy;
  // The column judged, so that a spec which states its value has the last word.
  ColumnPath column;
  // Nothing for the rule's own.
  std::optional<Concern> concern;
  std::string_view criterion;
  bool waived = false;
  // A node column that counts such things. A spec that states the count has the last word too.
  ColumnPath counted_in;
  // Of rows of a node table: the message follows their names, as in "Ports mlx5_0, mlx5_1: down."
  bool follows_names = false;
  // The column has no value, so a spec has not had its word on it. The message says as much.
  bool is_of_a_gap = false;

  // It rests on the node's own past.
  bool is_by_past = false;
  Novelty change = Novelty::unknown;
  std::string since;

  auto key() const {
    return std::tie(severity, message, remedy, column, concern, criterion, waived, counted_in, follows_names,
                    is_by_past, change, since);
  }
  bool operator<(const Verdict& other) const { return key() < other.key(); }
};

struct Subjects {
  Rows nodes;
  Rows devices;
  // Nodes that the census lacks.
  std::vector<std::string> strangers;
  // Rows of node tables, and empty slots.
  std::vector<Subject> parts;

  bool empty() const { return nodes.empty() && devices.empty() && strangers.empty() && parts.empty(); }
  // Of any sort, as `each` gives it.
  void insert(const Subject& subject);
  std::vector<Subject> each(const Fleet& fleet) const;
  void add(const Subjects& more) {
    nodes.insert(nodes.end(), more.nodes.begin(), more.nodes.end());
    devices.insert(devices.end(), more.devices.begin(), more.devices.end());
    strangers.insert(strangers.end(), more.strangers.begin(), more.strangers.end());
    parts.insert(parts.end(), more.parts.begin(), more.parts.end());
  }
};

inline constexpr std::string_view in_mig_mode = "no data for {}: MIG mode";

// A rule's answer.
struct Verdicts {
  std::map<Verdict, Subjects> given;
  // Set if the rule could judge nothing, as when it was not asked for. By itself it lowers no coverage.
  std::string skipped_because;
  // Omissions that belong to no node or GPU.
  std::vector<std::string> partly_skipped_because;
  // By Lack, then by reason.
  std::array<std::map<std::string, Subjects, std::less<>>, 5> unjudged;
  std::vector<Spread> spreads;

  void on_device(std::size_t row, Verdict verdict) { given[std::move(verdict)].devices.push_back(row); }
  void on_node(std::size_t row, Verdict verdict) { given[std::move(verdict)].nodes.push_back(row); }
  void on_part(const Subject& part, Verdict verdict) { given[std::move(verdict)].parts.push_back(part); }
  // Gives each subject the verdict that `revise` returns, if it returns one.
  void revise(const Fleet& fleet,
              const std::function<std::optional<Verdict>(const Verdict&, const Subject&)>& revise);

  // In `reason`, {} becomes "3 devices" or "2 nodes"; without it the count follows in brackets. A rule that
  // leaves out every GPU or node in this way is listed as skipped.
  void cannot_judge_device(std::size_t row, std::string_view reason, Lack lack = Lack::data) {
    left_out(reason, lack).devices.push_back(row);
  }
  void cannot_judge_node(std::size_t row, std::string_view reason, Lack lack = Lack::data) {
    left_out(reason, lack).nodes.push_back(row);
  }

 private:
  Subjects& left_out(std::string_view reason, Lack lack) {
    auto& by_reason = unjudged.at(static_cast<std::size_t>(lack));
    const auto found = by_reason.find(reason);
    return found != by_reason.end() ? found->second : by_reason[std::string(reason)];
  }
};

enum class Basis { fault, peers, past, declared, delivery };

struct Rule {
  std::string_view name;
  Basis basis;
  // A verdict on a node never concerns its card or slot, whatever this says.
  Concern concern = Concern::card;
  std::string_view explanation;
  // The document or the measurement that the criterion comes from. Every rule of Basis::fault has one.
  std::string_view source;
  std::string_view remedy;
  std::vector<Threshold> thresholds;
  // The columns that it judges, of any table. If some are device columns or SM matrices, a device needs one
  // of those to be judged, and the audit reports the devices that could have had one and do not.
  std::vector<ColumnId> evidence;
  // Any other column that it reads, of any table but `nodes`, which is always loaded.
  std::vector<ColumnId> also_reads;
  // Rules whose finding on a GPU, port or node makes this rule's on the same a mere consequence. A warning
  // never explains a failure. Where two rules name each other, the graver finding stands, or else the peers'.
  std::vector<std::string_view> explained_by;
  // Rules run side by side, so it may change nothing but its verdicts.
  void (*check)(const Evidence&, Verdicts&);
  // With earlier censuses: finds what a node had and now lacks. Where both blame a subject, the graver
  // stands.
  void (*check_losses)(const Evidence&, Verdicts&) = nullptr;

  // Whether it reads ports, transfers, cables or switches, which a waiver gives by name.
  bool may_blame_ports() const;
};

#define RULE(name) Rule name##_rule();
#include "analyse/audit/rules.def"
#undef RULE

const std::vector<Rule>& all_rules();

// Those of all rules, each once.
const std::vector<Threshold>& all_thresholds();

// The rule that judges this column, or null. One that compares it among peers comes first.
const Rule* rule_for(std::string_view column_path);

}  // namespace gpucensus::analyse::audit
