#include "present/report/data_blocks.hpp"

#include <fmt/format.h>
#include <yaml-cpp/binary.h>
#include <zlib.h>
#include "base/error.hpp"
#include "base/parallel.hpp"

namespace gpucensus::present {
namespace {

std::vector<Bytef> deflated(std::string bytes, Content content) {
  constexpr int level = 4, most_memory = 9;
  z_stream stream{};
  int result = deflateInit2(&stream, level, Z_DEFLATED, MAX_WBITS, most_memory,
                            content == Content::noise ? Z_RLE : Z_FILTERED);
  std::vector<Bytef> packed(deflateBound(&stream, bytes.size()));
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = packed.data();
  stream.avail_out = static_cast<uInt>(packed.size());
  if (result == Z_OK) result = deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  if (result != Z_STREAM_END) throw Error("cannot compress the page's data: {}", zError(result));
  packed.resize(stream.total_out);
  return packed;
}

}  // namespace

void DataBlocks::add(std::string id, std::function<std::string()> pack, Content content) {
  blocks_.push_back({std::move(id), std::move(pack), content});
}

void DataBlocks::add_by_rows(std::string_view name, std::size_t rows, std::size_t block_rows,
                             const std::function<std::string(RowRange)>& pack, Content content) {
  for (std::size_t first = 0; first < rows; first += block_rows) {
    const RowRange range{first, std::min(block_rows, rows - first)};
    add(
        fmt::format("{}-{}", name, first / block_rows), [pack, range] { return pack(range); }, content);
  }
}

// As base64, outside text cannot end the element.
void DataBlocks::write(std::ostream& out) const {
  std::vector<std::string> texts(blocks_.size());
  for_each_in_parallel(blocks_.size(), [&](std::size_t index) {
    const std::vector<Bytef> packed = deflated(blocks_[index].pack(), blocks_[index].content);
    texts[index] = YAML::EncodeBase64(packed.data(), packed.size());
  });
  for (std::size_t index = 0; index < blocks_.size(); ++index)
    out << R"(<script type="application/octet-stream" id=")" << blocks_[index].id << "\">" << texts[index]
        << "</script>\n";
}

}  // namespace gpucensus::present
