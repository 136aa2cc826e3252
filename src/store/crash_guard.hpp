#pragma once

#include <array>
#include <csignal>
#include <string>

namespace gpucensus::h5 {

// h5py writes metadata without checksums, and HDF5 can crash or loop for ever where that is damaged. Nothing
// can be resumed then. While a guard lives, the process ends as for any bad file: one line, and status 2.
class CrashGuard {
 public:
  explicit CrashGuard(const std::string& file);
  CrashGuard(const CrashGuard&) = delete;
  ~CrashGuard();

  // Renews the CPU time that HDF5 may take. Waiting for a slow file system takes none.
  static void note_progress();

 private:
  static constexpr std::array signals{SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGVTALRM};
  std::array<struct sigaction, signals.size()> earlier_{};
};

}  // namespace gpucensus::h5
