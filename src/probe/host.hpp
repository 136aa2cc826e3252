#pragma once

#include "probe/messages.hpp"

namespace gpucensus {

// The `name`, `hostname` and `boot_id` that tell this node from others.
Record identify_node();

// A worker's job: what the kernel says of the host and its GPUs. The driver's files in /proc can hang.
void list_host(HostListing& listing, const Announce& checkpoint);

}  // namespace gpucensus
