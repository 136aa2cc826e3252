#pragma once

#include <string>

#include "model/cell.hpp"

struct hwloc_topology;

namespace gpucensus {

// The machine's CPUs and memory, all of them, whatever the job's CPU set allows.
class Topology {
 public:
  Topology();
  Topology(const Topology&) = delete;
  ~Topology();

  // Node columns.
  Record describe_host() const;
  // Device columns, for a GPU near these CPUs ("0-15,32-47").
  Record describe_cores(const std::string& cpu_list) const;

 private:
  hwloc_topology* topology_ = nullptr;
  bool loaded_ = false;
};

}  // namespace gpucensus
