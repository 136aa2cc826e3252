#pragma once

#include <optional>

#include "sm_work.hpp"

// What a sound SM reports, worked out on the host.
namespace gpucensus::kernels {

inline std::uint64_t exact_tensor_reference(unsigned set) {
  int tiles[tiles_per_set][tile_side][tile_side];
  unsigned index = set * tiles_per_set * tile_elements;
  for (auto& tile : tiles) {
    for (auto& row : tile) {
      for (int& element : row) element = exact_tile_element(index++);
    }
  }
  std::uint64_t digest = 0;
  for (unsigned product = 0; product < 4; ++product) {
    for (const auto& row : tiles[product / 2]) {
      // The right factors are stored by column.
      for (const auto& column : tiles[2 + product % 2]) {
        int sum = 0;
        for (unsigned at = 0; at < tile_side; ++at) sum += row[at] * column[at];
        digest += tile_digest(static_cast<float>(sum * static_cast<int>(tensor_steps)));
      }
    }
  }
  return digest;
}

// Nothing for a test whose rounding is the hardware's own choice.
inline std::optional<std::uint64_t> reference_digest(SmTest test, const SmJob& job) {
  if (test == rounded_tensor_test || test == special_function_test) return std::nullopt;
  constexpr std::uint64_t warps = sm_threads / warp_lanes;
  PlainTap tap(test);
  std::uint64_t digest = 0;
  for (unsigned set = 0; set < input_sets; ++set) {
    if (test == shared_memory_test) {
      for (unsigned index = 0; index < job.shared_words; ++index)
        digest += shared_digest(shared_word(set, index), index);
    } else if (test == exact_tensor_test) {
      digest += warps * exact_tensor_reference(set);
    } else {
      for (unsigned seed = set * warp_lanes; seed < (set + 1) * warp_lanes; ++seed) {
        digest += warps * (test == fp32_test   ? fma_digest<float>(seed, tap)
                           : test == fp64_test ? fma_digest<double>(seed, tap)
                                               : integer_digest(seed, tap));
      }
    }
  }
  return digest * job.rounds[test];
}

}  // namespace gpucensus::kernels
