#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model/table.hpp"

// Tables in the form that web/census.js reads. A fleet repeats itself, so a column holds each distinct
// value once, in `values` and as people read it in `labels`, and a code per row in `runs`.
namespace gpucensus {

nlohmann::json pack_column(const Column& column);

nlohmann::json pack_table(const Table& table);

}  // namespace gpucensus
