#pragma once

#include <cstddef>
#include <string_view>

// The constants of docs/file-format.md.
namespace gpucensus {

inline constexpr std::string_view format_name = "gpucensus";
inline constexpr int format_version = 1;

// A reader refuses a file past these, before it reads the data.
inline constexpr std::size_t max_columns = 4096;
inline constexpr std::size_t max_text_bytes = 65536;
inline constexpr std::size_t max_chunk_bytes = std::size_t{1} << 30U;
inline constexpr std::size_t max_census_bytes = std::size_t{6} << 30U;

}  // namespace gpucensus
