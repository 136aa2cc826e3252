#pragma once

#include <map>
#include <tuple>

#include "diff/diff.hpp"

namespace gpucensus {

// Collects changes row by row, and joins those that are alike.
class ChangeLog {
 public:
  // `change.rows` is ignored. Changes are alike if kind, column, both values and `group` agree. The
  // reference lasts as long as the log.
  Change& add(Change&& change, RowPair rows, std::string_view group = "");
  void add_unseen(TableKind table, bool in_new, std::string_view status, RowPair rows);

  // In the order in which people read them.
  std::vector<Change> take_changes();
  std::vector<Unseen> take_unseen();

 private:
  std::map<std::tuple<ChangeKind, TableKind, const ColumnInfo*, Cell, Cell, std::string>, Change> changes_;
  std::map<std::tuple<TableKind, bool, std::string>, std::vector<RowPair>> unseen_;
};

}  // namespace gpucensus
