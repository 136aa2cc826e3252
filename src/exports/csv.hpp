#pragma once

#include <ostream>
#include <span>

#include "exports/fields.hpp"

namespace gpucensus {

enum class CsvDialect {
  plain,
  // Adds a byte order mark, and marks as text what a spreadsheet would turn into a number or a date.
  spreadsheet,
};

// RFC 4180: a header, then a line for each row of one table. A gap is an empty field. Text that starts like
// a formula gets an apostrophe in front.
void export_csv(const Census& census, TableKind rows, std::span<const Field> fields, CsvDialect dialect,
                std::ostream& out);

}  // namespace gpucensus
