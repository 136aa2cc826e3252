#pragma once

#include "analyse/rma/sheet.hpp"

// The page holds every card's RMA sheet, in blocks of devices, and unpacks one when a GPU is opened.
namespace gpucensus::present {

inline constexpr std::size_t sheet_block_rows = 512;

// JSON: for each card a list of sections, or null for a MIG instance. A section is [title, form, note,
// lines], and a line [label, value, note, mark]. A value that the page has already is [table, column]. 0
// stands for the section, or the line, that the last sheet has there.
std::string pack_sheet_block(const rma::SheetMaker& maker, std::span<const rma::Card* const> cards);

}  // namespace gpucensus::present
