#include "exports/csv.hpp"

namespace gpucensus {
namespace {

std::string csv_text(std::string_view text) {
  std::string field;
  // A spreadsheet runs a field that starts like a formula.
  if (!text.empty() && std::string_view("=+-@\t\r").find(text[0]) != text.npos) field = "'";
  for (const char character : text) field.append(character == '"' ? 2 : 1, character);
  return field.find_first_of(",\"\r\n") == field.npos ? field : '"' + field + '"';
}

}  // namespace

void export_csv(const Table& table, std::ostream& out) {
  const auto columns = table.columns();
  const auto write_line = [&](auto field_of) {
    for (const Column* column : columns) out << (column == columns.front() ? "" : ",") << field_of(*column);
    out << "\r\n";
  };
  write_line([](const Column& column) { return csv_text(column.name()); });
  for (std::size_t row = 0; row < table.rows(); ++row) {
    write_line([&](const Column& column) {
      return column.type() == ValueType::text ? csv_text(column.text(row)) : column.cell(row).to_string();
    });
  }
}

}  // namespace gpucensus
