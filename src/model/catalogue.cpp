#include "model/catalogue.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace gpucensus {
namespace {

struct Entry {
  const char* name;  // Null: the entry starts the group named by `description`.
  ValueType type;
  const char* units;
  ColumnClass column_class;
  const char* description;
};

#define GROUP(title) {nullptr, {}, "", {}, title},
#define COLUMN(name, type, units, kind, description) \
  {#name, ValueType::type, units, ColumnClass::kind, description},
#define NVML_COLUMN(name, type, units, kind, description, ...) COLUMN(name, type, units, kind, description)
#define CUDA_ATTRIBUTE(id, name, units, kind, description) COLUMN(name, integer, units, kind, description)

const std::initializer_list<Entry> node_entries{
#include "model/columns/nodes.def"
};
// clang-format off
const std::initializer_list<Entry> device_entries{
#include "model/columns/devices.def"
#include "model/columns/measurements.def"
#include "model/columns/nvml.def"
#include "model/columns/cuda.def"
};
// clang-format on
const std::initializer_list<Entry> sm_entries{
#include "model/columns/sms.def"
};

#undef GROUP
#undef COLUMN
#undef NVML_COLUMN
#undef CUDA_ATTRIBUTE

struct Catalogue {
  std::vector<ColumnInfoPtr> columns;
  std::unordered_map<std::string_view, std::size_t> position;

  explicit Catalogue(std::initializer_list<Entry> entries) {
    // Several tables add to one group; a group stands where it is first named.
    std::map<std::string, std::size_t> group_rank;
    const char* group = "";
    for (const Entry& entry : entries) {
      if (entry.name) {
        columns.push_back(std::make_shared<const ColumnInfo>(
            ColumnInfo{entry.name, entry.type, entry.units, entry.column_class, entry.description, group}));
      } else {
        group = entry.description;
        group_rank.emplace(group, group_rank.size());
      }
    }
    std::stable_sort(columns.begin(), columns.end(), [&](const auto& left, const auto& right) {
      return group_rank.at(left->group) < group_rank.at(right->group);
    });
    for (const auto& column : columns) position.emplace(column->name, position.size());
  }

  std::size_t position_of(std::string_view name) const {
    const auto found = position.find(name);
    return found == position.end() ? columns.size() : found->second;
  }
};

const Catalogue& catalogue_of(TableKind table) {
  static const std::array<Catalogue, 3> all{Catalogue(node_entries), Catalogue(device_entries),
                                            Catalogue(sm_entries)};
  return all.at(static_cast<std::size_t>(table));
}

}  // namespace

const std::vector<ColumnInfoPtr>& catalogue(TableKind table) { return catalogue_of(table).columns; }

ColumnInfoPtr find_in_catalogue(TableKind table, std::string_view name) {
  const Catalogue& known = catalogue_of(table);
  const std::size_t position = known.position_of(name);
  return position < known.columns.size() ? known.columns[position] : nullptr;
}

ColumnInfoPtr describe_column(TableKind table, std::string_view name, ValueType type) {
  if (auto known = find_in_catalogue(table, name)) return known;
  ColumnInfo info{std::string(name), type};
  if (name.starts_with(unnamed_attribute_prefix)) {
    info.column_class = ColumnClass::capability;
    info.description = "CUDA device attribute " + std::string(name.substr(unnamed_attribute_prefix.size()));
  }
  return std::make_shared<const ColumnInfo>(std::move(info));
}

bool column_order_less(TableKind table, std::string_view left, std::string_view right) {
  const Catalogue& known = catalogue_of(table);
  return std::pair(known.position_of(left), left) < std::pair(known.position_of(right), right);
}

}  // namespace gpucensus
