#pragma once

#include "support/synthetic_fleet.hpp"

namespace gpucensus::testing {

// What all nodes of a kind share: everything but names, serials and scatter.
Census prototype_node(NodeKind kind, bool measured);

}  // namespace gpucensus::testing
