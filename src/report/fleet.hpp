#pragma once

#include <string>
#include <vector>

#include "model/census.hpp"

// What a fleet consists of: the figures on a report's first screen.
namespace gpucensus {

// Over the GPUs that report the figure.
struct FleetSum {
  double value = 0;
  std::size_t gpus = 0;
};

// MIG instances add to `instances` alone.
struct FleetTotals {
  std::size_t boards = 0;
  std::size_t gpus = 0;
  std::size_t instances = 0;
  FleetSum memory;
  FleetSum bandwidth;
  FleetSum fp32;
  FleetSum fp64;
};

// Nodes with the same GPUs.
struct FleetKind {
  // "8 × H100 80GB HBM3"
  std::string label;
  std::vector<std::size_t> nodes;
};

FleetTotals fleet_totals(const Census& census);

// A model per device row. A GPU that could not be named takes the name of others with its PCI id.
Column device_models(const Census& census);

// The largest kind first.
std::vector<FleetKind> fleet_kinds(const Census& census, const Column& models);

}  // namespace gpucensus
