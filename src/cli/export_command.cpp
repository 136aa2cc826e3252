#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "exports/csv.hpp"
#include "exports/json.hpp"
#include "store/read.hpp"

namespace gpucensus {
namespace {

struct ExportOptions {
  std::string file;
  std::string format;
  std::string output;
  std::string table = "devices";
};

int run_export(const ExportOptions& options) {
  const Census census =
      read_census(options.file, [](TableKind table, const ColumnInfo&) { return table != TableKind::sms; });
  write_output(options.output, [&](std::ostream& out) {
    if (options.format == "json") export_json(census, out);
    if (options.format == "csv") export_csv(options.table == "nodes" ? census.nodes : census.devices, out);
  });
  return exit_status::fine;
}

Command add_export_command(CLI::App& app) {
  auto options = std::make_shared<ExportOptions>();
  CLI::App* const command = app.add_subcommand("export", "Write a census for other programs");
  command->add_option("FILE", options->file, "The census")->required()->type_name("");
  command->add_option("--format", options->format, "What to write")
      ->required()
      ->check(CLI::IsMember({"json", "csv"}));
  command->add_option("-o,--output", options->output, "Write here, not to standard output")
      ->type_name("FILE");
  command->add_option("--table", options->table, "The table that CSV holds")
      ->check(CLI::IsMember({"devices", "nodes"}))
      ->capture_default_str();
  return {command, [options] { return run_export(*options); }};
}

const CommandRegistration export_registration(6, add_export_command);

}  // namespace
}  // namespace gpucensus
