#include "base/deflate.hpp"

#include <zlib.h>
#include <memory>
#include <new>

namespace gpucensus::inline base {

std::string deflated(std::string plain, int level, int strategy, int memory_level) {
  z_stream stream{};
  if (deflateInit2(&stream, level, Z_DEFLATED, MAX_WBITS, memory_level, strategy) != Z_OK)
    throw std::bad_alloc();
  const std::size_t bound = deflateBound(&stream, plain.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(bound);  // NOLINT(*-c-arrays)
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.get());
  stream.avail_out = static_cast<uInt>(bound);
  deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  return {packed.get(), stream.total_out};
}

}  // namespace gpucensus::base
