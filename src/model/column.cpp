#include "model/column.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "model/error.hpp"

namespace gpucensus {
namespace {

template <class Value>
Value gap_filler(const std::vector<Value>& /*values*/) {
  if constexpr (std::is_same_v<Value, std::string>) {
    return {};
  } else if constexpr (std::is_same_v<Value, double>) {
    return std::numeric_limits<double>::quiet_NaN();
  } else {
    return -1;
  }
}

Column::Values empty_values(ValueType type) {
  if (type == ValueType::integer) return std::vector<std::int64_t>();
  if (type == ValueType::real) return std::vector<double>();
  return std::vector<std::string>();
}

}  // namespace

Column::Column(ColumnInfoPtr info, std::size_t rows)
    : info_(std::move(info)), values_(empty_values(info_->type)) {
  resize(rows);
}

Column::Column(ColumnInfoPtr info, Values values, std::vector<Gap> gaps)
    : info_(std::move(info)), values_(std::move(values)), gaps_(std::move(gaps)) {
  const bool has_gaps = !gaps_.empty();
  gaps_.resize(std::visit([](const auto& held) { return held.size(); }, values_), Gap::present);
  const auto* reals = std::get_if<std::vector<double>>(&values_);
  for (std::size_t row = 0; reals && row < size(); ++row) {
    if (has(row) && !std::isfinite((*reals)[row])) gaps_[row] = Gap::error;
  }
  if (!has_gaps && !reals) return;
  std::visit(
      [&](auto& held) {
        for (std::size_t row = 0; row < held.size(); ++row) {
          if (gaps_[row] != Gap::present) held[row] = gap_filler(held);
        }
      },
      values_);
}

bool Column::has_any() const { return std::find(gaps_.begin(), gaps_.end(), Gap::present) != gaps_.end(); }

std::optional<std::int64_t> Column::integer(std::size_t row) const {
  if (!has(row)) return std::nullopt;
  if (const auto* integers = std::get_if<std::vector<std::int64_t>>(&values_)) return (*integers)[row];
  return cell(row).integer();
}

std::optional<double> Column::number(std::size_t row) const {
  if (!has(row)) return std::nullopt;
  if (const auto* reals = std::get_if<std::vector<double>>(&values_)) return (*reals)[row];
  if (const auto value = integer(row)) return static_cast<double>(*value);
  return std::nullopt;
}

std::string_view Column::text(std::size_t row) const {
  const auto* texts = std::get_if<std::vector<std::string>>(&values_);
  return texts && has(row) ? std::string_view((*texts)[row]) : std::string_view();
}

Cell Column::cell(std::size_t row) const {
  if (!has(row)) return gap(row);
  return std::visit([&](const auto& held) { return Cell(held[row]); }, values_);
}

void Column::accept(ValueType incoming) {
  if (incoming == type() || (incoming == ValueType::integer && type() == ValueType::real)) return;
  if (incoming == ValueType::text || type() == ValueType::text) {
    throw Error("column {} holds text in one place and numbers in another", name());
  }
  const auto& integers = std::get<std::vector<std::int64_t>>(values_);
  *this = Column(info_, std::vector<double>(integers.begin(), integers.end()), gaps_);
}

void Column::set(std::size_t row, const Cell& cell) {
  const auto number = cell.number();
  const Gap reason = number && !std::isfinite(*number) ? Gap::error : cell.gap();
  if (reason != Gap::present) {
    std::visit([&](auto& held) { held.at(row) = gap_filler(held); }, values_);
  } else {
    accept(static_cast<ValueType>(cell.content().index() - 1));
    if (auto* integers = std::get_if<std::vector<std::int64_t>>(&values_))
      integers->at(row) = *cell.integer();
    if (auto* reals = std::get_if<std::vector<double>>(&values_)) reals->at(row) = *number;
    if (auto* texts = std::get_if<std::vector<std::string>>(&values_)) texts->at(row) = cell.text();
  }
  gaps_[row] = reason;
}

void Column::append(Column&& other) {
  accept(other.type());
  other.accept(type());
  // Files may describe a column differently; the choice must not depend on their order.
  const auto wording = [](const ColumnInfo& info) {
    return std::tie(info.description, info.units, info.column_class);
  };
  if (info_ != other.info_ && wording(*other.info_) > wording(*info_)) info_ = other.info_;
  std::visit(
      [&](auto& held) {
        auto& added = std::get<std::decay_t<decltype(held)>>(other.values_);
        held.insert(held.end(), std::make_move_iterator(added.begin()), std::make_move_iterator(added.end()));
      },
      values_);
  gaps_.insert(gaps_.end(), other.gaps_.begin(), other.gaps_.end());
}

void Column::resize(std::size_t rows) {
  if (rows == size()) return;
  std::visit([&](auto& held) { held.resize(rows, gap_filler(held)); }, values_);
  gaps_.resize(rows, Gap::skipped);
}

void Column::select(std::span<const std::size_t> rows) {
  const auto keep = [&](auto& held) {
    std::decay_t<decltype(held)> kept(rows.size());
    for (std::size_t index = 0; index < rows.size(); ++index) kept[index] = std::move(held[rows[index]]);
    held = std::move(kept);
  };
  std::visit(keep, values_);
  keep(gaps_);
}

bool operator==(const Column& left, const Column& right) {
  if (left.name() != right.name() || left.gaps_ != right.gaps_) return false;
  for (std::size_t row = 0; row < left.size(); ++row) {
    if (left.cell(row) != right.cell(row)) return false;
  }
  return true;
}

}  // namespace gpucensus
