#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "audit/sinfo.hpp"
#include "audit/spec.hpp"
#include "model/census.hpp"
#include "view/terminal.hpp"

// Finds what is wrong in a census:
//
//   const audit::Options options{audit::parse_spec(read_text_file(path, audit::max_spec_bytes), path)};
//   const Census census = read_census(file, only_columns(audit::columns(options)));
//   std::cout << audit::format_text(audit::run(census, options), style);
namespace gpucensus::audit {

enum class Severity { fail, warn, info };
inline constexpr std::array<std::string_view, 3> severity_names{"fail", "warn", "info"};
inline std::string_view name_of(Severity severity) {
  return severity_names.at(static_cast<std::size_t>(severity));
}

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
};

struct Skipped {
  std::string rule;
  std::string reason;
};

struct Result {
  // Failures first, then in the order of the rules.
  std::vector<Finding> findings;
  std::vector<Skipped> skipped;
  // Rules that ran, but lacked data for some GPUs.
  std::vector<Skipped> partly_skipped;
  // Rules that ran and found no failure or warning.
  std::vector<std::string> passed;

  std::size_t count(Severity severity) const;
  // Whether there is a failure or a warning.
  bool has_problems() const { return count(Severity::fail) + count(Severity::warn) > 0; }
};

struct Options {
  std::optional<Spec> spec;
  std::optional<SlurmNodes> slurm;
};

// The device columns and SM matrices that `run` reads, beside the node columns.
std::vector<std::string> columns(const Options& options = {});

// Throws Error if the spec names a column that neither the catalogue nor the census has.
Result run(const Census& census, const Options& options = {});

// A line for each of the first `most` findings, then how many more there are. Empty without findings.
std::string format_findings(const Result& result, const Style& style, std::size_t most = SIZE_MAX);

// "2 failures, 1 warning, 0 notes; 21 rules passed, 6 skipped".
std::string format_totals(const Result& result);

// The findings, the skipped rules and the totals.
std::string format_text(const Result& result, const Style& style);

// {"findings": [...], "skipped": [...], "partly_skipped": [...], "passed": [...]}
std::string format_json(const Result& result);

// A shell script of `scontrol update` lines that drains each failed node once.
std::string format_drain_commands(const Census& census, const Result& result);

// Every rule with its explanation and remedy, as Markdown that also reads well on a terminal.
std::string describe_rules();

// The text of a spec that states what the census's healthy majority has. It reads columns().
std::string draft_spec(const Census& census);

}  // namespace gpucensus::audit
