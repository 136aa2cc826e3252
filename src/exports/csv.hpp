#pragma once

#include <ostream>

#include "model/census.hpp"

namespace gpucensus {

// A header, then a line per row of the table. A gap is an empty field.
void export_csv(const Table& table, std::ostream& out);

}  // namespace gpucensus
