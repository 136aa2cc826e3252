#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <vector>
#include "census/table.hpp"

namespace gpucensus::present {

// In noise, a search for repeats is slow, and what it finds costs more than it saves.
enum class Content { repetitive, noise };

// The page's data, as elements that its script unpacks when it needs them. They are made side by side.
class DataBlocks {
 public:
  void add(std::string id, std::function<std::string()> pack, Content content = Content::repetitive);
  // What only one node's or one GPU's view needs. `pack` gets each block's rows.
  void add_by_rows(std::string_view name, std::size_t rows, std::size_t block_rows,
                   const std::function<std::string(RowRange)>& pack, Content content = Content::repetitive);
  void write(std::ostream& out) const;

 private:
  struct Block {
    std::string id;
    std::function<std::string()> pack;
    Content content;
  };
  std::vector<Block> blocks_;
};

}  // namespace gpucensus::present
