#include "view/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "model/text.hpp"

namespace gpucensus {
namespace {

std::size_t characters_in(std::string_view text) {
  return static_cast<std::size_t>(
      std::count_if(text.begin(), text.end(), [](unsigned char byte) { return (byte & 0xC0U) != 0x80; }));
}

}  // namespace

Style Style::of(std::FILE* stream) {
  const char* const no_colour = std::getenv("NO_COLOR");
  const char* const terminal = std::getenv("TERM");
  return {isatty(fileno(stream)) != 0 && !(no_colour && *no_colour) &&
          !(terminal && std::string_view(terminal) == "dumb")};
}

std::string Style::paint(Tone tone, std::string_view text) const {
  constexpr std::array codes{"0", "1", "2", "32", "33", "31"};
  if (!colour || tone == Tone::plain) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(tone)), text);
}

std::string format_grid(const std::vector<GridRow>& rows, const Style& style, std::string_view indent,
                        std::size_t widest_aligned) {
  constexpr std::size_t gutter = 2;
  std::vector<std::size_t> widths;
  for (const GridRow& row : rows) {
    widths.resize(std::max(widths.size(), row.cells.size()));
    for (std::size_t index = 0; index + 1 < row.cells.size(); ++index) {
      const std::size_t width = characters_in(printable(row.cells[index]));
      if (width <= widest_aligned) widths[index] = std::max(widths[index], width);
    }
  }
  std::string text;
  for (const GridRow& row : rows) {
    std::string line;
    std::size_t next_stop = 0;
    for (std::size_t index = 0; index < row.cells.size(); ++index) {
      const std::string cell = printable(row.cells[index]);
      line += cell;
      next_stop += widths[index] + gutter;
      if (index + 1 == row.cells.size()) break;
      const std::size_t width = characters_in(cell);
      line += width > widths[index] ? fmt::format("\n{}{:{}}", indent, "", next_stop)
                                    : std::string(widths[index] - width + gutter, ' ');
    }
    line.erase(line.find_last_not_of(" \n") + 1);
    text += fmt::format("{}{}\n", indent, style.paint(row.tone, line));
  }
  return text;
}

}  // namespace gpucensus
