#pragma once

#include <string>

namespace gpucensus::inline base {

// In zlib's format. The numbers are those of its deflateInit2.
std::string deflated(std::string plain, int level, int strategy, int memory_level = 8);

}  // namespace gpucensus::base
