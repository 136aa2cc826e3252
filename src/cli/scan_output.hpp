#pragma once

#include <chrono>
#include <string>

#include "gather/launcher.hpp"
#include "model/census.hpp"
#include "store/files.hpp"

namespace gpucensus {

// Where a scan's census goes.
struct Destination {
  // Empty when only the spool folder is written.
  std::string file;
  std::string spool;
  Overwrite overwrite = Overwrite::no;
};

// Throws Error unless the file and the spool folder can be written. Creates the folder.
void check_destination(const Destination& destination);

// Writes one node's census into the spool folder, and returns its path. Throws Error.
std::string spool_node(Census census, const std::string& folder, const Launcher& launcher);

// Saves a census that could not go where it should, and says where it went.
void rescue(const std::string& image);

// False if the file could not be written, and the census was rescued.
bool save_or_rescue(const Census& census, const Destination& destination);

// The summary, advice on nodes that got no rank, the file written if any, and the audit's findings.
void print_scan_summary(const Census& census, const Launcher& launcher, const std::string& written);

// "gpucensus-20261225T160451Z.h5".
std::string default_file_name();

// One line on a terminal's stderr that is rewritten in place, and only once a scan takes a while.
class ProgressLine {
 public:
  void show(const std::string& text);
  void clear();

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::string shown_;
};

}  // namespace gpucensus
