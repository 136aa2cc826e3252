#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/census.hpp"

namespace gpucensus {

// A column of an export.
struct Field {
  // As the user wrote it: "node.status" for the name "status".
  std::string heading;
  std::string name;
  TableKind table;
  const Column* column;
};

// Every column of the table, in the catalogue's order.
std::vector<Field> all_fields(const Table& table);

// The columns that `--columns` names, for an export whose rows are those of one table. For device rows, a
// name is a device column if there is one, else a node column; "node.NAME" is always a node column.
class ColumnChoice {
 public:
  // Commas and white space separate. Throws Error for an empty list.
  ColumnChoice(const std::vector<std::string>& lists, TableKind rows);

  bool needs(TableKind table, std::string_view column) const;
  // A known column that the census lacks is all gaps. Throws Error for an unknown one.
  std::vector<Field> fields(const Census& census) const;

 private:
  std::vector<std::string> names_;
  TableKind rows_;
};

// Like printable(), but line breaks stay: for formats that can quote them.
std::string printable_lines(std::string_view text);

// Appends a present number of a column, so that it reads back exactly.
void append_number(std::string& text, const Column& column, std::size_t row);

}  // namespace gpucensus
