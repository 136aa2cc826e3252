#include "present/report/page_data.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyse/diff/wording.hpp"
#include "base/text.hpp"
#include "census/status.hpp"
#include "fleet/kinds/topologies.hpp"
#include "fleet/models/models.hpp"
#include "present/report/node_blocks.hpp"
#include "present/report/packed_table.hpp"
#include "present/report/sheet_blocks.hpp"
#include "present/report/sm_blocks.hpp"
#include "present/report/totals.hpp"
#include "present/report/verdict_data.hpp"

namespace gpucensus::present {
namespace {

using nlohmann::json;

bool node_was_read(const Census& census, std::size_t node) {
  return node_status::was_read(census.nodes[node::status].text(node));
}

json totals_data(const Census& census) {
  const FleetTotals totals = fleet_totals(census);
  const auto sum = [](const FleetSum& figure) {
    return json{{"value", figure.value}, {"gpus", figure.gpus}};
  };
  std::size_t nodes_read = 0;
  for (const std::size_t node : census.nodes.all_rows()) nodes_read += node_was_read(census, node) ? 1 : 0;
  return {{"nodes", census.nodes.rows()},
          {"nodesRead", nodes_read},
          {"boards", totals.boards},
          {"gpus", totals.gpus},
          {"instances", totals.instances},
          {"memory", sum(totals.memory)},
          {"bandwidth", sum(totals.bandwidth)},
          {"fp32", sum(totals.fp32)},
          {"fp64", sum(totals.fp64)}};
}

json node_group(const Fleet& fleet, std::string_view label, const Rows& nodes) {
  return {{"label", printable(label)}, {"hostlist", printable(fleet.hostlist(nodes))}, {"nodes", nodes}};
}

// The largest first, then the nodes that have no kind.
json kinds_data(const Fleet& fleet) {
  std::multimap<std::size_t, std::size_t, std::greater<>> by_size;
  for (std::size_t kind = 0; kind < fleet.kinds.size(); ++kind)
    by_size.emplace(fleet.kinds[kind].nodes.size(), kind);
  json kinds = json::array();
  for (const auto& [size, kind] : by_size)
    kinds.push_back(node_group(fleet, fleet.describe_kind(fleet.kinds[kind]), fleet.kinds[kind].nodes));
  Rows without_gpus, others, unread;
  for (const std::size_t node : fleet.all_nodes()) {
    if (fleet.fits[node].kind != none) continue;
    Rows& if_read = fleet.gpus_of[node].empty() ? without_gpus : others;
    (node_was_read(fleet.census, node) ? if_read : unread).push_back(node);
  }
  if (!without_gpus.empty()) kinds.push_back(node_group(fleet, "No GPUs", without_gpus));
  if (!others.empty()) kinds.push_back(node_group(fleet, "Others", others));
  if (!unread.empty()) kinds.push_back(node_group(fleet, "Not read", unread));
  return kinds;
}

// For each kind of node, the nodes with its usual matrix, and the `odd` ones with their `differences`.
// `ownDifferences` go under an odd node's own matrix.
json topologies_data(const Fleet& fleet) {
  json kinds = json::array();
  for (const KindTopology& topology : group_by_topology(fleet)) {
    json kind = node_group(fleet, fleet.describe_kind(fleet.kinds[topology.kind]), topology.variants.front());
    const LinkMatrix usual(fleet.census, topology.variants.front().front());
    kind["odd"] = json::array();
    for (const Rows& nodes : std::span(topology.variants).subspan(1)) {
      const LinkMatrix own(fleet.census, nodes.front());
      json& odd = kind["odd"].emplace_back(node_group(fleet, "", nodes));
      for (const auto& [key, labels] :
           {std::pair("differences", LabelsOf::usual), {"ownDifferences", LabelsOf::odd}}) {
        std::vector<std::string> differences = describe_differences(usual, own, labels);
        for (std::string& difference : differences) difference = printable(difference);
        odd[key] = differences;
      }
    }
    kinds.push_back(std::move(kind));
  }
  return kinds;
}

json changes_data(const Diff& diff, const Roster& roster) {
  const DiffWording words(diff);
  json changes = json::array();
  const auto add = [&](std::string_view kind, TableKind table, const std::vector<RowPair>& rows,
                       const std::string& message) {
    // By name, so that a node also lists the GPUs that left it.
    Rows nodes, devices;
    for (const std::string& name : words.nodes(table, rows)) nodes.push_back(roster.find_node(name));
    for (const RowPair pair : table == TableKind::devices ? std::span(rows) : std::span<const RowPair>()) {
      devices.push_back(roster.find_former(pair.before));
      if (pair.after != none) devices.push_back(pair.after);
    }
    std::erase(nodes, none);
    std::erase(devices, none);
    changes.push_back({{"kind", kind},
                       {"place", printable(words.place(table, rows))},
                       {"message", printable(message)},
                       {"nodes", nodes},
                       {"devices", devices}});
  };
  for (const Change& change : diff.changes) {
    add(name_of(change.kind), change.table, change.rows, words.message(change));
    changes.back()["place"] = printable(words.place(change));
  }
  for (const Unseen& unseen : diff.unseen)
    add("not seen", unseen.table, unseen.rows, DiffWording::message(unseen));
  return changes;
}

// By device row, the names that a card gave only to the earlier census.
json last_known_data(const Roster& roster) {
  json by_row = json::object();
  for (const rma::Card& card : roster.cards) {
    for (const ColumnId column : naming_columns) {
      if (card.latest().text(column).empty() && !card.last_known(column).empty())
        by_row[std::to_string(card.latest().row)][std::string(column.name)] =
            printable(card.last_known(column));
    }
  }
  return by_row;
}

json models_data(const ReportContent& content, const Roster& roster) {
  std::vector<Cell> labels;
  const Models models(content.census);
  for (const std::size_t row : content.census.devices.all_rows()) labels.emplace_back(models.label(row));
  for (const Census& earlier : content.earlier()) {
    const Models earlier_models(earlier);
    for (const rma::Card& card : roster.cards) {
      if (card.gone) labels.emplace_back(earlier_models.label(card.latest().row));
    }
  }
  return pack_values(labels);
}

json nodes_read_data(const Census& census, const Roster& roster) {
  std::vector<Cell> flags(census.nodes.rows() + roster.added_nodes.rows(), Cell(0));
  for (const std::size_t node : census.nodes.all_rows()) flags[node] = node_was_read(census, node);
  return pack_values(flags);
}

std::string time_of(const Census& census) { return printable(cell_of(census.attributes, "created").text()); }

}  // namespace

std::string page_data(const ReportContent& content, const Roster& roster) {
  const Census& census = content.census;
  const Fleet fleet(census);
  json data = verdict_data(content, roster);
  data.update({{"version", tool_version()},
               {"file", printable(content.file)},
               {"spec", printable(content.spec_file)},
               {"created", time_of(census)},
               {"totals", totals_data(census)},
               {"blockRows",
                {{"layouts", sm_block_rows},
                 {"figures", sm_block_rows},
                 {"nodes", node_block_rows},
                 {"sheets", sheet_block_rows}}}});
  for (const ColumnId matrix : sm_layout_matrices) data["smMatrices"]["layouts"].push_back(matrix.name);
  for (const ColumnId matrix : sm_figure_matrices) data["smMatrices"]["figures"].push_back(matrix.name);
  data["nodes"] = pack_table(census.nodes, census.nodes.all_rows(), &roster.added_nodes);
  data["devices"] = pack_table(census.devices, census.devices.all_rows(), &roster.former_cards);
  data["nodeRead"] = nodes_read_data(census, roster);
  data["nodesOfFormer"] = roster.former_card_nodes;
  data["lastKnown"] = last_known_data(roster);
  data["models"] = models_data(content, roster);
  data["switchCount"] = census.fleet_table(TableKind::switches).rows();
  data["kinds"] = kinds_data(fleet);
  data["topologies"] = topologies_data(fleet);
  data["changes"] = content.diff ? changes_data(*content.diff, roster) : json::array();
  if (content.diff)
    data["previous"] = {{"file", printable(content.previous_file)},
                        {"created", time_of(content.diff->before)},
                        {"goneNodes", roster.gone_nodes}};
  return data.dump();
}

}  // namespace gpucensus::present
