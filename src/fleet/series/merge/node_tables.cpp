// Which rows of a node table a merge keeps.
#include "fleet/series/merge/values.hpp"

namespace gpucensus::inline fleet {
namespace {

// Unites the events of one machine's reports. Successive scans read the same log, so a row's `count` becomes
// the highest of them and never their sum.
class EventUnion {
 public:
  explicit EventUnion(NodeTable& table) : table_(table) {
    for (const std::string& name : table.info().key) key_.push_back(&table.rows().named(name));
    // Without its key, only rows that agree in everything are the same.
    const auto is_there = [&](const std::string& name) { return table.rows().contains_named(name); };
    if (key_.empty() || !std::ranges::all_of(table.info().key, is_there)) key_ = table.rows().columns();
  }

  std::vector<std::size_t> rows_of(const Machine& machine) {
    std::vector<std::size_t> newest;
    for (const std::size_t row : table_.rows_of(machine.winner())) newest.push_back(row);
    std::vector<std::size_t> reports = machine.reports;
    reports.insert(reports.end(), machine.before_renaming.begin(), machine.before_renaming.end());
    if (reports.size() == 1) return newest;
    // Rows of one report stay apart even if their keys are equal, so each also has a number.
    std::map<std::pair<Key, std::size_t>, std::size_t> kept;
    for (const std::size_t report : reports) {
      std::map<Key, std::size_t> repeats;
      for (const std::size_t row : table_.rows_of(report)) {
        const Key key = key_of(row);
        const auto [entry, added] = kept.try_emplace({key, repeats[key]++}, row);
        if (!added) absorb(entry->second, row);
      }
    }
    if (kept.size() == newest.size()) return newest;
    std::vector<std::size_t> all;
    all.reserve(kept.size());
    for (const auto& entry : kept) all.push_back(entry.second);
    return all;
  }

 private:
  using Key = std::vector<Cell>;

  Key key_of(std::size_t row) const {
    Key key;
    for (const Column* column : key_) key.push_back(column->has(row) ? column->cell(row) : Cell());
    return key;
  }

  void absorb(std::size_t kept, std::size_t older) {
    const auto take_if = [&](std::string_view name, auto is_better) {
      const Column& column = table_.rows().named(name);
      if (column.has(older) && (!column.has(kept) || is_better(column.cell(older), column.cell(kept))))
        table_.edit_rows().edit_named(name).set(kept, column.cell(older));
    };
    const auto is_higher = [](const Cell& left, const Cell& right) { return right < left; };
    // Any table of events may have these three.
    take_if(xid::count.name, is_higher);
    take_if(xid::first_time.name, std::less());
    take_if(xid::last_time.name, is_higher);
    // The log may since have lost the lines that named the card.
    for (const Column* column : table_.rows().columns()) {
      if (column->info().column_class == ColumnClass::identity)
        take_if(column->name(), [](const Cell&, const Cell&) { return false; });
    }
  }

  NodeTable& table_;
  std::vector<const Column*> key_;
};

void unite_events(const Reports& reports, NodeTable& table) {
  EventUnion events(table);
  std::vector<std::size_t> rows, counts;
  std::vector<Gap> gaps;
  for (const Machine& machine : reports.machines) {
    const std::vector<std::size_t> united = events.rows_of(machine);
    rows.insert(rows.end(), united.begin(), united.end());
    counts.push_back(united.size());
    // Older events do not make up for a log that the newest scan could not read. But this version's scans
    // never read a table that it does not know.
    const bool is_foreign = table.info().kind == TableKind::foreign;
    gaps.push_back(table.gap(is_foreign ? inventory_report(reports, table, machine) : machine.winner()));
  }
  table.regroup(rows, counts, std::move(gaps));
}

// A copy between two GPUs is a test of both, in their slots. Its result is kept as a card's values are.
class LinkMerge {
 public:
  LinkMerge(Reports& reports, const NodeTable& links) : reports_(reports), links_(links) {}

  void run(std::span<const std::vector<std::size_t>> devices, const Table& merged_nodes, NodeTable& merged) {
    std::vector<std::size_t> rows, counts;
    std::vector<Gap> gaps;
    for (std::size_t node = 0; node < devices.size(); ++node) {
      const Machine& machine = reports_.machines[node];
      const std::size_t report = inventory_report(reports_, links_, machine), first = rows.size();
      for (const std::size_t row : links_.rows_of(report)) rows.push_back(row);
      gaps.push_back(links_.gap(report));
      if (links_.was_read(report) && reports_.sources_of(machine).size() > 1)
        gather(node, report, cards_in(devices[node]), rows, first);
      counts.push_back(rows.size() - first);
    }
    merged.regroup(rows, counts, std::move(gaps));
    ValueChoice values(reports_, links_.rows(), merged_nodes, link::kept_values, {link::from, link::to});
    for (const auto& [row, readings] : readings_) {
      values.choose(readings);
      values.write(merged.edit_rows(), row);
    }
  }

 private:
  // By address.
  using Cards = std::map<std::string_view, std::size_t>;
  using Ends = std::pair<std::string_view, std::string_view>;

  Ends ends_of(std::size_t row) const { return {links_[link::from].text(row), links_[link::to].text(row)}; }

  Cards cards_in(const auto& rows) const {
    Cards cards;
    for (const std::size_t row : rows)
      cards.emplace(reports_.identities[row].slot.address, reports_.card_of[row]);
    return cards;
  }

  // Finds the readings of the node's rows, which start at `first`, and adds the tested pairs that they lack.
  void gather(std::size_t node, std::size_t newest, const Cards& shown, std::vector<std::size_t>& rows,
              std::size_t first) {
    std::vector<std::size_t> reports = reports_.sources_of(reports_.machines[node]);
    std::stable_partition(reports.begin(), reports.end(),
                          [&](std::size_t report) { return report == newest; });
    std::map<Ends, std::size_t> place_of;
    for (std::size_t place = first; place < rows.size(); ++place)
      place_of.emplace(ends_of(rows[place]), place);
    const std::string_view newest_time = time_of_table(reports_, links_, newest);
    for (const std::size_t report : reports) {
      const Cards then = cards_in(reports_.census.devices_of(report));
      const auto is_still_there = [&](std::string_view address) {
        // The far end may be a NIC.
        if (!then.contains(address)) return !shown.contains(address);
        return shown.contains(address) && then.at(address) == shown.at(address);
      };
      const std::string_view time = time_of_table(reports_, links_, report);
      for (const std::size_t row : links_.rows_of(report)) {
        const Ends ends = ends_of(row);
        const bool in_place = is_still_there(ends.first) && is_still_there(ends.second);
        if (!place_of.contains(ends)) {
          if (!links_[link::errors].has(row)) continue;
          reports_.needed.insert(report);
          if (!in_place) continue;
          place_of.emplace(ends, rows.size());
          rows.push_back(row);
        }
        Readings& readings = readings_[place_of.at(ends)];
        readings.row_time = newest_time;
        readings.sources.push_back({report, row, time, in_place});
      }
    }
  }

  Reports& reports_;
  const NodeTable& links_;
  // By merged row.
  std::map<std::size_t, Readings> readings_;
};

}  // namespace

std::string_view time_of_table(const Reports& reports, const NodeTable& table, std::size_t report) {
  const std::string_view kept = time_kept(reports.census.nodes[node::kept_values].text(report), table.info());
  return kept.empty() ? reports.time_of(report) : kept;
}

std::size_t inventory_report(const Reports& reports, const NodeTable& table, const Machine& machine) {
  std::optional<std::size_t> newest;
  const auto moment = [&](std::size_t report) {
    return reports.timeline.moment(time_of_table(reports, table, report));
  };
  for (const std::size_t report : reports.sources_of(machine)) {
    const bool answers = table.was_read(report) || table.gap(report) == Gap::unsupported;
    if (answers && (!newest || moment(report) > moment(*newest))) newest = report;
  }
  return newest.value_or(machine.winner());
}

void merge_node_tables(Reports& reports, std::span<const std::vector<std::size_t>> devices, Census& merged) {
  for (auto& [name, table] : merged.node_tables) {
    if (table.info().nature == TableNature::events) {
      unite_events(reports, table);
    } else if (table.info().kind == TableKind::links) {
      LinkMerge(reports, reports.census.table(TableKind::links)).run(devices, merged.nodes, table);
    } else {
      std::vector<std::size_t> chosen;
      for (const Machine& machine : reports.machines)
        chosen.push_back(inventory_report(reports, table, machine));
      table.select_nodes(chosen);
    }
  }
}

}  // namespace gpucensus::fleet
