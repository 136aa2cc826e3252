#include "present/report/node_blocks.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "fleet/kinds/topologies.hpp"
#include "present/report/load_chart.hpp"
#include "present/report/packed_table.hpp"

namespace gpucensus::present {
namespace {

using nlohmann::json;

json pack_node_rows(const NodeTable& table, RowRange nodes, const std::set<std::size_t>& slow) {
  const std::size_t first = table.rows_of(nodes.first).first;
  Rows starts{0};
  json gaps = json::array();
  for (const std::size_t node : nodes) {
    starts.push_back(starts.back() + table.rows_of(node).count);
    gaps.push_back(table.was_read(node) ? "" : name_of(table.gap(node)));
  }
  Rows slow_here(slow.lower_bound(first), slow.lower_bound(first + starts.back()));
  for (std::size_t& row : slow_here) row -= first;
  json packed = pack_table(table.rows(), {first, starts.back()});
  packed.update({{"name", printable(table.name())},
                 {"description", printable(table.info().description)},
                 {"starts", starts},
                 {"gaps", gaps},
                 {"slow", slow_here}});
  return packed;
}

// Rows count from the node's first, so that nodes that are wired alike have equal matrices.
json pack_matrix(const Census& census, std::size_t node) {
  const RowRange links = census.table(TableKind::links).rows_of(node);
  if (links.count == 0) return nullptr;
  const LinkMatrix matrix(census, node);
  json ends = json::array(), lines = json::array();
  for (const auto& end : matrix.ends)
    ends.push_back(json::array({printable(end.label), printable(end.address)}));
  for (std::size_t from = 0; from < matrix.gpus; ++from) {
    json& line = lines.emplace_back(json::array());
    for (std::size_t to = 0; to < matrix.ends.size(); ++to) {
      const std::size_t row = matrix.row(from, to);
      line.push_back(row == none ? json() : json(row - links.first));
    }
  }
  return json::array({std::move(ends), std::move(lines)});
}

json pack_chart(const LoadChart& chart) {
  if (chart.panels.empty()) return nullptr;
  json panels = json::array();
  for (const auto& [title, range, lines] : chart.panels)
    panels.push_back({{"title", title}, {"range", range}, {"lines", lines}});
  return {{"panels", panels},
          {"viewBox", LoadChart::view_box},
          {"period", chart.period},
          {"addresses", chart.addresses}};
}

}  // namespace

NodeBlockPacker::NodeBlockPacker(const Census& census, const audit::Result& audit) : census_(census) {
  for (const auto& entry : census.node_tables) slow_rows_[entry.second.info().kind];
  for (const audit::Spread& spread : audit.spreads)
    slow_rows_[spread.column.table].insert(spread.slow.begin(), spread.slow.end());
}

std::string NodeBlockPacker::pack(RowRange nodes) const {
  json block{{"tables", json::array()}, {"matrices", json::array()}, {"charts", json::array()}};
  for (const std::size_t node : nodes) block["charts"].push_back(pack_chart(make_load_chart(census_, node)));
  for (const auto& [name, table] : census_.node_tables)
    block["tables"].push_back(pack_node_rows(table, nodes, slow_rows_.at(table.info().kind)));
  for (const std::size_t node : nodes) block["matrices"].push_back(pack_matrix(census_, node));
  return block.dump();
}

}  // namespace gpucensus::present
