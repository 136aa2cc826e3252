#include <iostream>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "model/census.hpp"
#include "model/error.hpp"
#include "probe/worker_main.hpp"
#include "probe/worker_process.hpp"

namespace gpucensus {
namespace {

// In reverse, as CLI11 takes them, and with `scan` filled in where no command is given.
std::vector<std::string> arguments_of(int argc, char** argv) {
  std::vector<std::string> arguments(std::make_reverse_iterator(argv + argc),
                                     std::make_reverse_iterator(argv + 1));
  const std::string first = arguments.empty() ? "-" : arguments.back();
  if (first.starts_with('-') && first != "-h" && first != "--help" && first != "--version")
    arguments.emplace_back("scan");
  return arguments;
}

int run_command_line(int argc, char** argv) {
  remember_command_line(argc, argv);
  CLI::App app("Takes a census of a cluster's GPUs: what you have, what is wrong and what changed.",
               "gpucensus");
  app.set_version_flag("--version", fmt::format("gpucensus {}", tool_version()));
  app.require_subcommand(0, 1);
  std::vector<Command> commands;
  for (const auto& [place, add] : CommandRegistration::all()) commands.push_back(add(app));
  try {
    app.parse(arguments_of(argc, argv));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    throw Error("{} (see gpucensus {}--help)", error.what(),
                chosen.empty() ? "" : chosen.front()->get_name() + " ");
  }
  for (const Command& command : commands) {
    if (command.app->parsed()) return command.run();
  }
  throw Error("no command given (see gpucensus --help)");
}

}  // namespace
}  // namespace gpucensus

int main(int argc, char** argv) {
  try {
    if (argc == 3 && argv[1] == gpucensus::worker_argument) gpucensus::run_worker(std::stoi(argv[2]));
    const int status = gpucensus::run_command_line(argc, argv);
    if (!std::cout.flush()) throw gpucensus::Error("cannot write to standard output");
    return status;
  } catch (const std::exception& error) {
    gpucensus::report(error.what());
    return gpucensus::exit_status::refused;
  }
}
