#pragma once

#include <string>

#include "model/census.hpp"

namespace gpucensus {

// The bytes of the census's HDF5 file. They are made in memory, because HDF5 does not survive a full disk;
// write_file puts them on one.
std::string census_image(const Census& census);

}  // namespace gpucensus
