#include "present/report/packed_table.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/text.hpp"
#include "census/cell_text.hpp"

namespace gpucensus::present {
namespace {

using nlohmann::json;

// The page shows a measured figure to a tenth.
double as_shown(double value) { return value >= 10 && value < 1e15 ? std::round(value * 10) / 10 : value; }

class ColumnPacker {
 public:
  explicit ColumnPacker(const ColumnInfo& info) : info_(info) {}

  void add_rows(const Column& column, RowRange rows) {
    switch (column.type()) {
      case ValueType::integer:
        return add_read(column, rows, integers_, [&](auto row) { return column.integer(row).value_or(0); });
      case ValueType::real:
        return add_read(column, rows, reals_,
                        [&](auto row) { return as_shown(column.number(row).value_or(0)); });
      case ValueType::text:
        return add_read(column, rows, texts_, [&](auto row) { return column.text(row); });
    }
  }

  // The cell must outlive the packer.
  void add_cell(const Cell& cell) {
    const auto whole = [&] { return cell; };
    const auto integer = cell.integer();
    add_code(integer ? code_of(integers_, *integer, whole) : code_of(texts_, cell.text(), whole));
  }

  json take() {
    json packed;
    packed["values"] = std::move(values_);
    packed["labels"] = std::move(labels_);
    packed["runs"] = runs_;
    return packed;
  }

 private:
  template <class Codes, class Read>
  void add_read(const Column& column, RowRange rows, Codes& codes, Read read) {
    std::pair<Gap, typename Codes::key_type> last;
    for (const std::size_t row : rows) {
      const Gap gap = column.gap(row);
      const decltype(last) held(gap, gap == Gap::present ? read(row) : typename Codes::key_type());
      const auto cell = [&] { return column.cell(row); };
      if (row != rows.first && held == last) {
        add_code(last_code_);
      } else {
        add_code(gap == Gap::present ? code_of(codes, held.second, cell) : code_of(gaps_, gap, cell));
      }
      last = held;
    }
  }

  template <class Codes, class Unrounded>
  std::int32_t code_of(Codes& codes, typename Codes::key_type key, Unrounded unrounded) {
    const auto [entry, added] = codes.try_emplace(key, static_cast<std::int32_t>(values_.size()));
    if (added) add_value(key, unrounded());
    return entry->second;
  }

  void add_code(std::int32_t code) {
    if (code != last_code_) {
      runs_.push_back(code > highest_code_ ? 0 : code + 1);
      highest_code_ = std::max(highest_code_, code);
    } else if (runs_.back() >= 0) {
      runs_.push_back(-1);
    } else {
      --runs_.back();
    }
    last_code_ = code;
  }

  // Text is its own label.
  void add_value(const Cell& cell, const Cell& unrounded) {
    if (const auto number = cell.number()) {
      const auto integer = cell.integer();
      values_.push_back(integer ? json(*integer) : json(*number));
    } else {
      values_.push_back(cell.present() ? json(printable(cell.text())) : json());
    }
    labels_.push_back(values_.back().is_string() ? "" : format_cell(info_, unrounded));
  }

  const ColumnInfo& info_;
  std::unordered_map<std::int64_t, std::int32_t> integers_;
  std::unordered_map<double, std::int32_t> reals_;
  std::unordered_map<std::string_view, std::int32_t> texts_;
  std::map<Gap, std::int32_t> gaps_;
  json values_ = json::array(), labels_ = json::array();
  std::vector<std::int32_t> runs_;
  std::int32_t last_code_ = -1, highest_code_ = -1;
};

}  // namespace

json pack_table(const Table& table, RowRange rows, const Table* appendix) {
  std::vector<const Column*> columns = table.columns();
  for (const Column* column : appendix ? appendix->columns() : std::vector<const Column*>()) {
    if (!table.contains_named(column->name())) columns.push_back(column);
  }
  json packed{{"rows", rows.count + (appendix ? appendix->rows() : 0)}, {"columns", json::array()}};
  for (const Column* column : columns) {
    const ColumnInfo& info = column->info();
    ColumnPacker packer(info);
    packer.add_rows(table.named(info.name), rows);
    if (appendix) packer.add_rows(appendix->named(info.name), appendix->all_rows());
    json& entry = packed["columns"].emplace_back(packer.take());
    entry.update({{"name", printable(info.name)},
                  {"units", printable(info.units)},
                  {"class", name_of(info.column_class)},
                  {"group", info.group},
                  {"description", printable(info.description)}});
  }
  return packed;
}

json pack_values(std::span<const Cell> cells) {
  const ColumnInfo bare;
  ColumnPacker packer(bare);
  for (const Cell& cell : cells) packer.add_cell(cell);
  return packer.take();
}

}  // namespace gpucensus::present
