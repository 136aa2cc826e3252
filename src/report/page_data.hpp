#pragma once

#include <string>

#include "report/report.hpp"

namespace gpucensus {

// All that the page shows but for the SM matrices, as the JSON that web/census.js reads. Nodes and devices
// are named by their rows.
std::string page_data(const ReportContent& content);

}  // namespace gpucensus
