#include "present/report/sheet_blocks.hpp"

#include <nlohmann/json.hpp>

namespace gpucensus::present {
namespace {

using nlohmann::json;

json pack_section(const rma::Section& section, const rma::Section& last) {
  if (section.title == last.title && section.note == last.note && section.lines == last.lines) return 0;
  json lines = json::array();
  for (std::size_t index = 0; index < section.lines.size(); ++index) {
    const rma::Line& line = section.lines[index];
    if (index < last.lines.size() && line == last.lines[index]) {
      lines.push_back(0);
      continue;
    }
    const json value =
        line.column ? json::array({name_of(line.column->table), line.column->name}) : json(line.value);
    lines.push_back(json::array({line.label, value, line.note, name_of(line.mark)}));
  }
  return json::array({section.title, name_of(section.form), section.note, std::move(lines)});
}

}  // namespace

std::string pack_sheet_block(const rma::SheetMaker& maker, std::span<const rma::Card* const> cards) {
  json block = json::array();
  rma::Sheet last;
  for (const rma::Card* card : cards) {
    json& packed = block.emplace_back();
    if (!card) continue;
    rma::Sheet sheet = maker.make(*card);
    for (rma::Section& section : sheet) {
      for (rma::Line& line : section.lines) {
        if (line.column) line.value.clear();
      }
    }
    last.resize(sheet.size());
    for (std::size_t index = 0; index < sheet.size(); ++index)
      packed.push_back(pack_section(sheet[index], last[index]));
    last = std::move(sheet);
  }
  return block.dump();
}

}  // namespace gpucensus::present
