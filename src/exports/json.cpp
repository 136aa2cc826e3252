#include "exports/json.hpp"

#include <nlohmann/json.hpp>

namespace gpucensus {
namespace {

// Writes a table's rows as the members of objects, with each key encoded once.
class JsonMembers {
 public:
  explicit JsonMembers(const Table& table) {
    for (const Column* column : table.columns())
      keyed_.emplace_back(json_string(column->name()) + ": ", column);
  }

  std::string of_row(std::size_t row) const {
    std::string text;
    for (const auto& [key, column] : keyed_) {
      if (!text.empty()) text += ", ";
      text += key;
      text += json_value(column->cell(row));
    }
    return text;
  }

 private:
  std::vector<std::pair<std::string, const Column*>> keyed_;
};

}  // namespace

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_value(const Cell& cell) {
  if (!cell.present()) return "null";
  return cell.number() ? cell.to_string() : json_string(cell.text());
}

void export_json(const Census& census, std::ostream& out) {
  const JsonMembers nodes(census.nodes);
  const JsonMembers devices(census.devices);
  out << "{\"nodes\": [";
  for (std::size_t node = 0; node < census.nodes.rows(); ++node) {
    out << (node == 0 ? "\n" : ",\n") << "  {" << nodes.of_row(node) << ", \"devices\": [";
    const RowRange rows = census.devices_of(node);
    for (const std::size_t device : rows)
      out << (device == rows.first ? "\n" : ",\n") << "    {" << devices.of_row(device) << '}';
    out << "]}";
  }
  out << "\n]}\n";
}

}  // namespace gpucensus
