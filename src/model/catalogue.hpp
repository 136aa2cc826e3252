#pragma once

#include <string_view>
#include <vector>

#include "model/column_info.hpp"

// The columns that this version knows, from the tables in model/columns/.
namespace gpucensus {

// The group of the columns that only `--measure` writes.
inline constexpr std::string_view measurement_group = "Measurements";

// In the order in which people and exports see them.
const std::vector<ColumnInfoPtr>& catalogue(TableKind table);

// Null for an unknown name.
ColumnInfoPtr find_in_catalogue(TableKind table, std::string_view name);

// The catalogue's entry, or a bare one for a name that it lacks.
ColumnInfoPtr describe_column(TableKind table, std::string_view name, ValueType type);

// The catalogue's order, then unknown names alphabetically.
bool column_order_less(TableKind table, std::string_view left, std::string_view right);

// The column of a CUDA attribute that is newer than the catalogue is this prefix and its id.
inline constexpr std::string_view unnamed_attribute_prefix = "cuda_attribute_";

}  // namespace gpucensus
