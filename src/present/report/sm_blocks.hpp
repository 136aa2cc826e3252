#pragma once

#include <array>
#include <string>

#include "census/table.hpp"

// The SM matrices are most of a census's data, so the page holds them in blocks of devices and unpacks one
// when a GPU is opened.
namespace gpucensus::present {

inline constexpr std::size_t sm_block_rows = 256;
inline constexpr std::array sm_layout_matrices{sm::present, sm::cluster_group, sm::gpc, sm::tpc, sm::passed};
inline constexpr std::array sm_figure_matrices{sm::cycles, sm::clock, sm::l2_latency};

// Unsigned LEB128 numbers. For each matrix, for each of the block's rows: 0 if it has no values; 1 if it is
// as the row before; else step + 1, least, a count, and that many codes. Code 0 is no value; any other is
// least + (code - 1) * step.
std::string pack_sm_block(const SmTable& sms, std::span<const ColumnId> matrices, RowRange devices);

}  // namespace gpucensus::present
