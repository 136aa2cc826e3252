#pragma once

#include <nlohmann/json_fwd.hpp>

#include "census/table.hpp"

// Tables in the form that web/census.js reads. A fleet repeats itself, so a column holds each distinct value
// once, in `values` and as people read it in `labels`. Its `runs` give the rows' values: 0 is the
// first that has not come yet, n is the nth, and a negative number repeats the row before it that many times.
namespace gpucensus::present {

// Some rows of `table`, then all those of `appendix` in the same columns.
nlohmann::json pack_table(const Table& table, RowRange rows, const Table* appendix = nullptr);

// A column that the page has beside a table's own.
nlohmann::json pack_values(std::span<const Cell> cells);

}  // namespace gpucensus::present
