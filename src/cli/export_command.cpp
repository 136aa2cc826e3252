#include <algorithm>
#include <set>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "exports/csv.hpp"
#include "exports/json.hpp"
#include "exports/prometheus.hpp"
#include "model/error.hpp"
#include "slurm/config.hpp"
#include "slurm/node_gres.hpp"
#include "store/read.hpp"

namespace gpucensus {
namespace {

struct ExportOptions {
  std::string file;
  std::string format;
  std::string output;
  std::string table = "devices";
  std::vector<std::string> columns;
  std::vector<std::string> gres_types;
  bool spreadsheet = false;
  bool no_links = false;
};

void export_tables(const ExportOptions& options) {
  const bool json = options.format == "json";
  const TableKind rows = options.table == "nodes" ? TableKind::nodes : TableKind::devices;
  std::optional<ColumnChoice> choice;
  if (!options.columns.empty()) choice.emplace(options.columns, rows);
  const Census census = read_census(options.file, [&](TableKind table, const ColumnInfo& column) {
    return choice ? choice->needs(table, column.name) : table == rows || (json && table == TableKind::nodes);
  });

  std::vector<Field> fields =
      choice ? choice->fields(census) : all_fields(rows == TableKind::nodes ? census.nodes : census.devices);
  if (json && !choice) std::ranges::move(all_fields(census.nodes), std::back_inserter(fields));
  write_output(options.output, [&](std::ostream& out) {
    if (json) return export_json(census, fields, out);
    export_csv(census, rows, fields, options.spreadsheet ? CsvDialect::spreadsheet : CsvDialect::plain, out);
  });
}

void export_metrics(const ExportOptions& options) {
  const Census census = read_census(options.file, prometheus_needs);
  write_output(options.output, [&](std::ostream& out) { export_prometheus(census, out); });
}

void export_slurm_config(const ExportOptions& options) {
  const GresTypes types(options.gres_types);
  const Census census = read_census(options.file, gres_needs);
  const GresLinks links = options.no_links ? GresLinks::omit : GresLinks::write;
  const SlurmConfig config =
      options.format == "gres" ? gres_conf(census, types, links) : slurm_node_lines(census, types);
  write_output(options.output, [&](std::ostream& out) { out << config.text; });
  for (const std::string& warning : config.warnings) report("warning: " + warning);
}

struct ExportFormat {
  void (*write)(const ExportOptions&);
  // Those of the options that only some formats take.
  std::set<std::string> options;
};

const std::map<std::string, ExportFormat> export_formats{
    {"json", {export_tables, {"--columns"}}},
    {"csv", {export_tables, {"--columns", "--table", "--spreadsheet"}}},
    {"prometheus", {export_metrics, {}}},
    {"gres", {export_slurm_config, {"--gres-type", "--no-links"}}},
    {"slurm-nodes", {export_slurm_config, {"--gres-type"}}}};

int run_export(const CLI::App& command, const ExportOptions& options) {
  const ExportFormat& format = export_formats.at(options.format);
  for (const auto& entry : export_formats) {
    for (const std::string& option : entry.second.options) {
      if (command.count(option) > 0 && !format.options.contains(option))
        throw Error("{} does not apply to --format {}", option, options.format);
    }
  }
  format.write(options);
  return exit_status::fine;
}

Command add_export_command(CLI::App& app) {
  auto options = std::make_shared<ExportOptions>();
  CLI::App* const command = app.add_subcommand("export", "Write a census for other programs");
  command->add_option("FILE", options->file, "The census")->required()->type_name("");
  command->add_option("--format", options->format, "What to write")
      ->required()
      ->check(CLI::IsMember(export_formats));
  command->add_option("-o,--output", options->output, "Write here, not to standard output")
      ->type_name("FILE");
  command
      ->add_option("--columns", options->columns,
                   "csv, json: only these columns, such as node,name,serial,driver_version,node.status")
      ->allow_extra_args(false)
      ->type_name("LIST");
  command->add_option("--table", options->table, "csv: a line for each device, or for each node")
      ->check(CLI::IsMember({"devices", "nodes"}))
      ->capture_default_str();
  command->add_flag("--spreadsheet", options->spreadsheet,
                    "csv: keep serials, versions and addresses from turning into numbers and dates");
  command
      ->add_option("--gres-type", options->gres_types,
                   "gres, slurm-nodes: the site's own type names, such as h100,a100-sxm4-80gb=a100_80g")
      ->allow_extra_args(false)
      ->type_name("[MATCH=]NAME,...");
  command->add_flag("--no-links", options->no_links, "gres: leave out Links=");
  return {command, [command, options] { return run_export(*command, *options); }};
}

const CommandRegistration export_registration(6, add_export_command);

}  // namespace
}  // namespace gpucensus
