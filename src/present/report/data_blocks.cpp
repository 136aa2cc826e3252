#include "present/report/data_blocks.hpp"

#include <fmt/format.h>
#include <yaml-cpp/binary.h>
#include <zlib.h>
#include "base/deflate.hpp"
#include "base/parallel.hpp"

namespace gpucensus::present {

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
    constexpr int level = 4, most_memory = 9;
    const Block& block = blocks_[index];
    const std::string packed =
        deflated(block.pack(), level, block.content == Content::noise ? Z_RLE : Z_FILTERED, most_memory);
    texts[index] = YAML::EncodeBase64(reinterpret_cast<const unsigned char*>(packed.data()), packed.size());
  });
  for (std::size_t index = 0; index < blocks_.size(); ++index)
    out << R"(<script type="application/octet-stream" id=")" << blocks_[index].id << "\">" << texts[index]
        << "</script>\n";
}

}  // namespace gpucensus::present
