#include "present/report/sm_blocks.hpp"

#include <algorithm>
#include <limits>

namespace gpucensus::present {
namespace {

// The page shows test times to 0.1%; their last digits are noise, and would not compress.
constexpr std::int64_t cycle_steps = 2000;

void put_leb128(std::string& bytes, std::int64_t number) {
  for (; number >= 128; number /= 128) bytes += static_cast<char>(number % 128 + 128);
  bytes += static_cast<char>(number);
}

void pack_sm_row(std::string& bytes, std::span<const std::int32_t> values, bool rounded) {
  while (!values.empty() && values.back() < 0) values = values.first(values.size() - 1);
  if (values.empty()) return put_leb128(bytes, 0);
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (const std::int32_t value : values) {
    if (value >= 0) least = std::min<std::int64_t>(least, value);
  }
  const std::int64_t step = rounded ? std::max<std::int64_t>(1, least / cycle_steps) : 1;
  for (const std::int64_t number : {step + 1, least, std::ssize(values)}) put_leb128(bytes, number);
  for (const std::int32_t value : values) {
    const std::int64_t above = value - least;
    put_leb128(bytes, value < 0 ? 0 : 1 + (step == 1 ? above : (above + step / 2) / step));
  }
}

}  // namespace

std::string pack_sm_block(const SmTable& sms, std::span<const ColumnId> matrices, RowRange devices) {
  std::string bytes;
  for (const ColumnId column : matrices) {
    const SmMatrix& matrix = sms[column];
    std::vector<std::int32_t> storage, last;
    for (const std::size_t row : devices) {
      const std::span<const std::int32_t> values = matrix.row(row, storage);
      if (std::ranges::equal(values, last)) {
        put_leb128(bytes, 1);
        continue;
      }
      pack_sm_row(bytes, values, column == sm::cycles);
      last.assign(values.begin(), values.end());
    }
  }
  return bytes;
}

}  // namespace gpucensus::present
