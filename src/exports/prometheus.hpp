#pragma once

#include <ostream>

#include "model/census.hpp"

namespace gpucensus {

// Whether export_prometheus reads the column.
bool prometheus_needs(TableKind table, const ColumnInfo& column);

// Prometheus's text format, as node_exporter's textfile collector takes it: gauges without time stamps, and
// no series twice. A gap has no sample.
void export_prometheus(const Census& census, std::ostream& out);

}  // namespace gpucensus
