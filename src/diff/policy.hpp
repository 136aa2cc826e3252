#pragma once

#include "model/column.hpp"

// What counts as a change in a column. The class decides; a few known columns have rules of their own.
namespace gpucensus {

// False for volatile columns, and for those that another kind of change reports.
bool is_compared(TableKind table, const ColumnInfo& column);

// Whether the step between two values that differ is worth a line.
bool is_change(const ColumnInfo& column, const Cell& before, const Cell& after);

// Whether a job on the GPU can alter the value.
bool needs_idle_gpu(const ColumnInfo& column);

// Whether the value comes with the slot, so that it differs on another node as a matter of course.
bool belongs_to_slot(const ColumnInfo& column);

// Whether a change in `cause` explains a change in `column`, on the same node or GPU.
bool follows_from(std::string_view cause, const ColumnInfo& column);

// Whether follows_from holds for any column.
bool has_consequences(std::string_view cause);

}  // namespace gpucensus
