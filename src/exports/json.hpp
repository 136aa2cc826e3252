#pragma once

#include <ostream>

#include "exports/fields.hpp"
#include "model/census.hpp"

namespace gpucensus {

// A JSON string; bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

// `null` for a gap.
std::string json_value(const Cell& cell);

// {"nodes": [{<node columns>, "devices": [{<device columns>}]}]}, written row by row. A node always has its
// name.
void export_json(const Census& census, std::vector<Field> fields, std::ostream& out);

}  // namespace gpucensus
