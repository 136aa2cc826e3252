#pragma once

#include <span>

#include "probe/plan.hpp"

namespace gpucensus {

// The census of one node: every column of every device gets a value or the reason for none.
// `node` holds the columns that identify the node and the scan.
Census report_node(Record node, std::span<const RankView> views, std::vector<PlannedDevice> devices,
                   std::vector<int> silent_ranks, const ProbeOptions& options);

// The census of a node that never reported, because `rank` stopped answering.
Census report_silent_node(Record node, int rank);

}  // namespace gpucensus
