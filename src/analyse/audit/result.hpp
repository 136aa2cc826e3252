#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "census/column_id.hpp"
#include "census/slow_sms.hpp"
#include "fleet/kinds/kinds.hpp"
#include "fleet/peers/slow.hpp"

// What an audit decided. The terminal, the page, the RMA sheet and the exports only show it.
namespace gpucensus::inline analyse::audit {

enum class Severity { fail, warn, info };
inline constexpr std::array<std::string_view, 3> severity_names{"fail", "warn", "info"};
inline std::string_view name_of(Severity severity) {
  return severity_names.at(static_cast<std::size_t>(severity));
}

// What a finding is to be charged to. `fleet` blames no hardware: a split, or trouble with the scan itself.
// Only its messages may name other hosts.
enum class Concern { card, slot, node, fleet };
inline constexpr std::array<std::string_view, 4> concern_names{"card", "slot", "node", "fleet"};
inline std::string_view name_of(Concern concern) {
  return concern_names.at(static_cast<std::size_t>(concern));
}

// One thing that a finding is about: a node, a GPU, or a row of a node table, such as a port, a link or an
// Xid. analyse/audit/subject.hpp gives its names and its lasting identity.
struct Subject {
  TableKind table = TableKind::nodes;
  // For a port or a GPU that the node lacks, the row of a peer that has it.
  std::size_t row = none;
  std::size_t node = none;
  // The device row that answers for it, if any: a GPU's own, an Xid's GPU, one end of a link.
  std::size_t device = none;
  // Of a GPU or port that only earlier censuses know, and that so has no row: its PCI address, and its UUID
  // or name with its number. A node that the census lacks has only a name.
  std::string address, name;
  std::int64_t port = 1;

  // A switch or a cable. Its `address` is what lasts of it, and its `name` the host to blame, if any; that
  // need be no node.
  bool is_of_fabric() const { return table == TableKind::switches || table == TableKind::cables; }

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees a 0 in the generated code.
  auto operator<=>(const Subject&) const = default;
};

// How a finding compares with the earlier censuses.
enum class Novelty { unknown, is_new, worse, same, cleared };
inline constexpr std::array<std::string_view, 5> novelty_names{"", "new", "worse", "same", "cleared"};
inline std::string_view name_of(Novelty change) { return novelty_names.at(static_cast<std::size_t>(change)); }

// The texts hold outside text as it came: escape them for where they go.
struct Finding {
  std::string rule;
  Severity severity = Severity::info;
  // Names in natural order. A node that a spec or Slurm lists need not be in the census.
  std::vector<std::string> nodes;
  // UUIDs. A GPU that could not tell its own is only in `device_rows` and `place`.
  std::vector<std::string> devices;
  std::string message;
  std::string remedy;
  // For a person: "gpu[017,042] 0000:3b:00.0".
  std::string place;
  std::vector<std::size_t> node_rows;
  std::vector<std::size_t> device_rows;
  Concern concern = Concern::fleet;
  // The column judged, as a spec names it. May be empty.
  std::string column;
  // Which of NVIDIA's criteria for replacement the card meets, as in analyse/audit/replacement.hpp. Mostly
  // empty.
  std::string criterion;
  // A failure or warning that a waiver turned into information.
  bool waived = false;
  // All that was folded into this line, each once. `nodes`, `devices` and their rows sum these up.
  std::vector<Subject> subjects;
  // Those of `nodes` that the census lacks.
  std::vector<std::string> strangers;
  Novelty change = Novelty::unknown;
  // The time of the report that first showed it.
  std::string since;
};

// Why something was not judged: for want of data that it could have had, of data that the scan's user could
// not get at, of peers, of earlier figures, or of an option that asks for the test. The first two lower the
// coverage. Only the first keeps it from being healthy, since most scans run without root.
enum class Lack { data, access, peers, past, request };

// What a rule did not judge, and why.
struct Skipped {
  std::string rule;
  std::string reason;
  // Both are empty if the rule was not asked for, or does not apply.
  std::vector<std::size_t> node_rows;
  std::vector<std::size_t> device_rows;
  Lack lack = Lack::request;
};

enum class Coverage { full, partial, none };
inline constexpr std::array<std::string_view, 3> coverage_names{"full", "partial", "none"};
inline std::string_view name_of(Coverage coverage) {
  return coverage_names.at(static_cast<std::size_t>(coverage));
}

// From best to worst. What is healthy lacks no data, and has no failure or warning, waived or not.
enum class Health { healthy, partly_checked, unchecked, waived, warning, failed };
inline constexpr std::array<std::string_view, 6> health_names{"healthy", "partly_checked", "unchecked",
                                                              "waived",  "warning",        "failed"};
inline std::string_view name_of(Health health) { return health_names.at(static_cast<std::size_t>(health)); }

// In the column `health`. What was checked in part has no fault in what was judged; its coverage says the
// rest.
inline std::string_view verdict_of(Health health) {
  constexpr std::array verdicts{"healthy", "healthy", "unchecked", "waived", "warn", "fail"};
  return verdicts.at(static_cast<std::size_t>(health));
}

struct Standing {
  Health health = Health::healthy;
  Coverage coverage = Coverage::full;
};

// A node that the spec or Slurm lists, and the census lacks.
struct Absentee {
  std::string name;
  Health health = Health::unchecked;
};

struct Counts {
  std::array<std::size_t, health_names.size()> by_health{};
  std::array<std::size_t, coverage_names.size()> by_coverage{};

  std::size_t of(Health health) const { return by_health.at(static_cast<std::size_t>(health)); }
  std::size_t of(Coverage coverage) const { return by_coverage.at(static_cast<std::size_t>(coverage)); }
  std::size_t total() const { return of(Coverage::full) + of(Coverage::partial) + of(Coverage::none); }
  void add(Standing standing) {
    ++by_health.at(static_cast<std::size_t>(standing.health));
    ++by_coverage.at(static_cast<std::size_t>(standing.coverage));
  }
};

// One measured figure among one group of peers.
struct Spread {
  // `split`: two levels, neither held by a clear majority.
  enum class Outcome { compared, too_few, split };

  ColumnId column;
  // "H100 80GB HBM3, Gen5 x16".
  std::string label;
  // Rows of the column's table, from the slowest to the fastest.
  std::vector<std::size_t> rows;
  double median = 0;
  Outcome outcome = Outcome::compared;
  // Those far below their peers, or below the card's own figure, which needs no peers.
  std::vector<std::size_t> slow;
};

// What one rule judged, by row.
struct Judged {
  std::string_view rule;
  std::vector<bool> nodes, devices;
};

struct Lessons;

struct Result {
  // Failures first, then in the order of the rules.
  std::vector<Finding> findings;
  // With earlier censuses: their failures and warnings that were judged again, and passed. What Past::learn
  // needs.
  std::vector<Finding> cleared;
  std::shared_ptr<const Lessons> lessons;
  // Of waivers that have ended, or that match nothing.
  std::vector<std::string> remarks;
  // Rules that judged nothing, each once for each reason.
  std::vector<Skipped> skipped;
  // What the other rules left out.
  std::vector<Skipped> partly_skipped;
  // Rules that found no failure or warning, waived or not, in what they judged.
  std::vector<std::string> passed;
  // For every rule that ran, in the order of all_rules().
  std::vector<Judged> judged;

  // By row. A GPU answers for its MIG instances and they for it. A node answers for its GPUs, but a GPU not
  // for its node.
  std::vector<Standing> nodes;
  std::vector<Standing> devices;
  // In natural order.
  std::vector<Absentee> absent_nodes;
  // Nodes include the absent ones; GPUs leave out MIG instances. Both keep to Options::nodes.
  Counts node_counts;
  Counts gpu_counts;
  std::vector<Spread> spreads;
  // The thresholds in force.
  double slow_sm_percent = usual_slow_sm_percent;
  double regression_percent = usual_slow_percent;

  std::size_t count(Severity severity) const;
  std::size_t skipped_rules() const;
  // Whether there is a failure or a warning.
  bool has_problems() const { return count(Severity::fail) + count(Severity::warn) > 0; }
};

}  // namespace gpucensus::analyse::audit
