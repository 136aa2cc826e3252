#include <iostream>

#include "analyse/audit/audit.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "census/store/read.hpp"
#include "cli/audit_options.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/slurm_options.hpp"
#include "fleet/selection/scope.hpp"
#include "present/terminal/audit_format.hpp"
#include "present/terminal/drain_commands.hpp"

namespace gpucensus::cli {
namespace {

struct AuditArguments {
  std::string file;
  std::optional<std::string> expect;
  std::optional<std::string> nodes;
  SlurmArguments slurm;
  std::string format = "text";
  std::string fail_on = "warn";
  std::string draft_path;
  const CLI::Option* write_expect = nullptr;
  bool drain_commands = false;
  bool coming_up = false;
  bool list_rules = false;
  bool force = false;
  bool quiet = false;
  bool verbose = false;
  bool only_new = false;
  std::vector<std::string> previous;
};

audit::Options audit_options_from(const AuditArguments& arguments) {
  audit::Options options{.spec = read_spec(arguments.expect), .coming_up = arguments.coming_up};
  if (arguments.nodes) options.nodes = nodes_option(*arguments.nodes);
  read_slurm_inputs(arguments.slurm, options);
  return options;
}

int write_draft(const AuditArguments& arguments, const Census& census) {
  const std::string draft = audit::draft_spec(census);
  write_output({arguments.draft_path, arguments.force}, [&](std::ostream& out) { out << draft; });
  return exit_status::fine;
}

// A drain replaces the reason that a node has, so Slurm is asked as late as can be.
void print_drain_commands(const Census& census, const audit::Result& result, audit::Options options) {
  if (result.count(audit::Severity::fail) == 0) return;
  try {
    // Slurm's own MessageTimeout.
    options.slurm = slurm::ask_sinfo(std::chrono::seconds(10));
  } catch (const Error& error) {
    if (!options.slurm || options.slurm->states.empty())
      report(fmt::format("warning: a node that is drained already would lose its reason: {}", error.what()));
  }
  std::cout << present::format_drain_commands(census, result, options);
}

// Two forms of output are empty for more than one reason.
void explain_silence(const AuditArguments& arguments, const audit::Result& result) {
  if (arguments.drain_commands && arguments.fail_on == "warn" && result.has_problems() &&
      result.count(audit::Severity::fail) == 0)
    report(fmt::format("nothing to drain: {}, and no {}failure",
                       counted(result.count(audit::Severity::warn), "warning"),
                       arguments.only_new ? "new " : ""));
  if (!arguments.only_new || arguments.verbose || arguments.format == "json") return;
  for (const audit::Skipped& skipped : result.skipped) {
    if (skipped.lack == audit::Lack::past)
      report(fmt::format("{} was not checked: {}", skipped.rule, skipped.reason));
  }
}

int run_audit_command(AuditArguments arguments) {
  if (arguments.list_rules) {
    std::cout << audit::describe_rules();
    return exit_status::fine;
  }
  // In `audit --write-expect census.h5`, the one name is the census.
  if (arguments.file.empty()) std::swap(arguments.file, arguments.draft_path);
  if (arguments.file.empty()) throw Error("FILE is required (see gpucensus audit --help)");
  const audit::Options options = audit_options_from(arguments);
  const Census census = read_census(arguments.file, only_columns(audit::columns(options)));
  if (arguments.write_expect->count() > 0) return write_draft(arguments, census);

  audit::Result result = run_audit(arguments.file, census, options, arguments.previous);
  if (arguments.only_new)
    std::erase_if(result.findings,
                  [](const audit::Finding& finding) { return finding.change == audit::Novelty::same; });
  const std::size_t problems = result.count(audit::Severity::fail) +
                               (arguments.fail_on == "warn" ? result.count(audit::Severity::warn) : 0);
  const int status = problems > 0 ? exit_status::findings : exit_status::fine;
  if (!arguments.quiet) explain_silence(arguments, result);
  if (arguments.drain_commands) {
    print_drain_commands(census, result, options);
  } else if (arguments.quiet) {
    // The gravest findings come first.
    result.findings.resize(problems);
    std::erase_if(result.cleared, [&](const audit::Finding& finding) {
      return !arguments.only_new ||
             (arguments.fail_on == "fail" && finding.severity != audit::Severity::fail);
    });
    std::cout << format_findings(result, Style::of(stdout));
  } else if (arguments.format == "json") {
    std::cout << format_json(result);
  } else {
    std::cout << (arguments.only_new && !arguments.verbose
                      ? format_findings(result, Style::of(stdout))
                      : format_text(result, Style::of(stdout), arguments.verbose));
  }
  return status;
}

Command add_audit_command(CLI::App& app) {
  auto arguments = std::make_shared<AuditArguments>();
  CLI::App* const command = app.add_subcommand("audit", "Find faults, and GPUs that differ from their peers");
  command->add_option("FILE", arguments->file, "The census")->type_name("");
  auto* const expect = add_expect_option(*command, arguments->expect);
  auto* const previous = add_previous_option(*command, arguments->previous);
  command
      ->add_flag("--only-new", arguments->only_new,
                 "Print only what is new, worse or cleared since the earlier censuses")
      ->needs(previous);
  const auto slurm_options = add_slurm_options(*command, arguments->slurm);
  auto* const format =
      command->add_option("--format", arguments->format, "How to print the findings (default text)")
          ->check(CLI::IsMember({"text", "json"}))
          ->type_name("");
  auto* const drain = command
                          ->add_flag("--drain-commands", arguments->drain_commands,
                                     "Print, and never run, scontrol commands that drain the failed nodes")
                          ->excludes(format);
  auto* const nodes = command
                          ->add_option("--nodes", arguments->nodes,
                                       "Report only on these nodes; the others still count as their peers")
                          ->type_name("HOSTLIST");
  auto* const fail_on = command
                            ->add_option("--fail-on", arguments->fail_on,
                                         "The mildest finding that gives status 1 (default warn)")
                            ->check(CLI::IsMember({"fail", "warn"}))
                            ->type_name("");
  auto* const quiet = command
                          ->add_flag("-q,--quiet", arguments->quiet,
                                     "Print only the findings that give status 1, as for cron")
                          ->excludes(format);
  command->add_flag("-v,--verbose", arguments->verbose, "Also list each rule that was skipped, and why")
      ->excludes(quiet);
  auto* const draft = command
                          ->add_option("--write-expect", arguments->draft_path,
                                       "Draft a spec from the census, to this file or to stdout")
                          ->expected(0, 1)
                          ->type_name("[SPEC.yaml]")
                          ->excludes(expect, previous, format, drain, nodes, fail_on, quiet);
  command
      ->add_flag("--coming-up", arguments->coming_up,
                 "Only warn of what may still be starting, as just after a boot")
      ->excludes(draft);
  for (CLI::Option* option : slurm_options) draft->excludes(option);
  arguments->write_expect = draft;
  command->add_flag("--force", arguments->force, "Let --write-expect replace a file")->needs(draft);
  command->add_flag("--list-rules", arguments->list_rules, "Explain each rule")
      ->excludes(format, drain, draft);
  command->footer(
      "Exit status: 0 if all is well, 1 with a failure or a warning (see --fail-on), 2 for bad input.\n\n"
      "Examples:\n"
      "  gpucensus audit census.h5\n"
      "  gpucensus audit census.h5 --quiet --fail-on fail --nodes 'gpu[001-016]'\n"
      "  gpucensus audit today.h5 --previous censuses/ --only-new --quiet\n"
      "  gpucensus audit census.h5 --write-expect order.yaml\n"
      "  gpucensus audit census.h5 --expect order.yaml --slurm");
  return {command, [arguments] { return run_audit_command(*arguments); }};
}

const CommandRegistration audit_registration(6, add_audit_command);

}  // namespace
}  // namespace gpucensus::cli
