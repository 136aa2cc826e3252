#pragma once

#include "view/selection.hpp"
#include "view/terminal.hpp"

namespace gpucensus {

// Every column of a node and of its selected devices, grouped and with units.
std::string format_detail(const Census& census, const SelectedNode& node, const Style& style);

// Per device, `Name (nsmid) [  0,  1, --,  3]`, then its cluster groups.
std::string format_sm_map(const Census& census, const SelectedNode& node, const Style& style);

}  // namespace gpucensus
