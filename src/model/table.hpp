#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "model/catalogue.hpp"
#include "model/column.hpp"
#include "model/sm_matrix.hpp"

namespace gpucensus {

// Named columns of one length. Looking a column up costs a search: take the reference outside a loop.
template <class ColumnType>
class BasicTable {
 public:
  explicit BasicTable(TableKind kind, std::size_t rows = 0) : kind_(kind), rows_(rows) {}

  TableKind kind() const { return kind_; }
  std::size_t rows() const { return rows_; }
  bool contains(std::string_view name) const { return columns_.find(name) != columns_.end(); }

  // A column that the table lacks reads as skipped in every row.
  const ColumnType& operator[](std::string_view name) const {
    static const ColumnType nothing(std::make_shared<const ColumnInfo>());
    const auto found = columns_.find(name);
    return found == columns_.end() ? nothing : found->second;
  }

  // In the catalogue's order.
  std::vector<const ColumnType*> columns() const {
    std::vector<const ColumnType*> ordered;
    ordered.reserve(columns_.size());
    for (const auto& entry : columns_) ordered.push_back(&entry.second);
    std::sort(ordered.begin(), ordered.end(),
              [&](auto* left, auto* right) { return column_order_less(kind_, left->name(), right->name()); });
    return ordered;
  }

  // Adds the column if it is new; `type` counts only for a name that the catalogue lacks.
  ColumnType& edit(std::string_view name, ValueType type = ValueType::integer) {
    auto found = columns_.find(name);
    if (found == columns_.end())
      found = columns_.emplace(name, ColumnType(describe_column(kind_, name, type), rows_)).first;
    return found->second;
  }

  void put(ColumnType column) {
    column.resize(rows_);
    std::string name = column.name();
    columns_.insert_or_assign(std::move(name), std::move(column));
  }

  void resize(std::size_t rows) {
    rows_ = rows;
    for (auto& entry : columns_) entry.second.resize(rows);
  }

  // Unites the columns; rows that lacked one have it skipped.
  void append(BasicTable&& other) {
    auto mine = columns_.begin();
    for (auto& [name, column] : other.columns_) {
      while (mine != columns_.end() && mine->first < name) ++mine;
      if (mine == columns_.end() || mine->first != name) {
        ColumnType blank = column;
        blank.resize(0);
        blank.resize(rows_);
        mine = columns_.emplace_hint(mine, name, std::move(blank));
      }
      mine->second.append(std::move(column));
    }
    resize(rows_ + other.rows_);
  }

  // Keeps the given rows, each at most once, in that order.
  void select(std::span<const std::size_t> rows) {
    rows_ = rows.size();
    for (auto& entry : columns_) entry.second.select(rows);
  }

  friend bool operator==(const BasicTable&, const BasicTable&) = default;

 private:
  TableKind kind_;
  std::size_t rows_;
  std::map<std::string, ColumnType, std::less<>> columns_;
};

using Table = BasicTable<Column>;
using SmTable = BasicTable<SmMatrix>;

}  // namespace gpucensus
