#include "census/store/chunks.hpp"

#include <zlib.h>

#include <cstdint>
#include <utility>

#include "base/deflate.hpp"

namespace gpucensus::inline census::h5 {
namespace {

std::string shuffled(const std::string& plain, std::size_t value_bytes) {
  const std::size_t count = plain.size() / value_bytes;
  std::string planes(plain.size(), '\0');
  for (std::size_t byte = 0; byte < value_bytes; ++byte) {
    const char* const from = &plain[byte];
    char* const to = &planes[byte * count];
    for (std::size_t value = 0; value < count; ++value) to[value] = from[value * value_bytes];
  }
  return planes;
}

// HDF5's variant: big-endian words, and sums from 1 to 65535 once they have left 0.
std::uint32_t fletcher32(std::string_view bytes) {
  std::uint64_t sum = 0;
  std::uint64_t sum_of_sums = 0;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    sum += static_cast<unsigned char>(bytes[at]) * std::uint64_t{256};
    if (at + 1 < bytes.size()) sum += static_cast<unsigned char>(bytes[at + 1]);
    sum_of_sums += sum;
  }
  const auto folded = [](std::uint64_t value) { return value == 0 ? 0 : (value - 1) % 65535 + 1; };
  return static_cast<std::uint32_t>(folded(sum_of_sums) << 16U | folded(sum));
}

}  // namespace

std::string pack_chunk(std::string plain, const Packing& packing) {
  if (packing.shuffled_bytes > 0) plain = shuffled(plain, packing.shuffled_bytes);
  std::string packed =
      deflated(std::move(plain), deflate_level, packing.is_noisy ? Z_RLE : Z_DEFAULT_STRATEGY);
  const std::uint32_t checksum = fletcher32(packed);
  for (unsigned shift = 0; shift < 32; shift += 8) packed.push_back(static_cast<char>(checksum >> shift));
  return packed;
}

}  // namespace gpucensus::census::h5
