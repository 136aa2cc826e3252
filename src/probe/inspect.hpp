#pragma once

#include "probe/messages.hpp"

namespace gpucensus {

// A worker's job: reads one device into `record`, and probes and measures it as the options say.
// Sets the status `busy` itself, and throws DriverError for a fault.
void inspect(const Task& task, const ProbeOptions& options, DeviceRecord& record, const Announce& checkpoint);

}  // namespace gpucensus
