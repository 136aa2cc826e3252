#include "analyse/audit/spec/spec.hpp"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <fmt/ranges.h>
#include <array>
#include "analyse/audit/rule.hpp"
#include "analyse/audit/spec/expectation.hpp"
#include "base/error.hpp"
#include "base/hostlist.hpp"
#include "base/pci_address.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace gpucensus::inline analyse::audit {
namespace {

// Aliases can make a small file stand for a huge one, so what is read through them is counted.
constexpr std::size_t max_expanded_bytes = 4 * max_spec_bytes;
constexpr std::size_t bytes_per_item = 16;
constexpr int max_merge_depth = 8;

// A YAML value with the key and the line that a message would name.
struct Item {
  std::string key;
  int line;
  YAML::Node value;
};
using Items = std::map<std::string, Item, std::less<>>;

class SpecReader {
 public:
  explicit SpecReader(std::string_view source) { spec_.source = source; }

  Spec read(const YAML::Node& root) {
    if (root.IsNull()) throw Error("{}: the spec is empty", spec_.source);
    for (const auto& [key, item] : members({"the spec", 1, root}, {"groups", "waivers", "thresholds"})) {
      if (key == "thresholds") {
        read_thresholds(item);
        continue;
      }
      for (const Item& element : elements(item)) key == "groups" ? read_group(element) : read_waiver(element);
    }
    return std::move(spec_);
  }

 private:
  [[noreturn]] void refuse(const Item& item, std::string_view cause) const {
    throw Error("{}: line {}: {}", spec_.source, item.line, cause);
  }

  template <class Action>
  auto at(const Item& item, Action action) const {
    try {
      return action();
    } catch (const Error& error) {
      refuse(item, error.what());
    }
  }

  void spend(const Item& item, std::size_t bytes) {
    spent_ += bytes + bytes_per_item;
    if (spent_ > max_expanded_bytes) refuse(item, "the spec, with its aliases written out, is too large");
  }

  std::string scalar(const Item& item) {
    if (item.value.IsNull()) refuse(item, fmt::format("{} has no value", item.key));
    if (!item.value.IsScalar()) refuse(item, fmt::format("{} must be a single value", item.key));
    spend(item, item.value.Scalar().size());
    return std::string(trim(item.value.Scalar()));
  }

  // One value may stand for a list of one.
  std::vector<Item> elements(const Item& item) {
    if (item.value.IsNull()) return {};
    if (!item.value.IsSequence()) return {item};
    std::vector<Item> found;
    for (const YAML::Node& element : item.value) {
      spend(item, 0);
      found.push_back({item.key, element.IsNull() ? item.line : element.Mark().line + 1, element});
    }
    return found;
  }

  std::vector<std::string> scalars(const Item& item) {
    std::vector<std::string> found;
    for (const Item& element : elements(item)) found.push_back(scalar(element));
    if (found.empty()) refuse(item, fmt::format("{} has no value", item.key));
    return found;
  }

  // With no `known` keys, any key will do.
  Items members(const Item& item, const std::vector<std::string_view>& known = {}, int depth = 0) {
    if (item.value.IsNull()) return {};
    if (!item.value.IsMap()) refuse(item, fmt::format("{} must hold 'key: value' lines", item.key));
    if (depth > max_merge_depth) refuse(item, "'<<' is nested too deeply");
    Items found, merged;
    for (const auto& pair : item.value) {
      const int line = pair.first.Mark().line + 1;
      const std::string key = scalar({"a key", line, pair.first});
      const Item member{shorten(key, 80), line, pair.second};
      if (key == "<<") {
        for (const Item& base : elements(member)) merged.merge(members(base, known, depth + 1));
      } else if (!known.empty() && std::find(known.begin(), known.end(), key) == known.end()) {
        const bool misplaced = known[0] == "nodes" && find_spec_column(key).info;
        refuse(member, unknown_name("key", key, known) + (misplaced ? " Columns go under 'expect'." : ""));
      } else if (!found.emplace(key, member).second) {
        refuse(member, fmt::format("'{}' is given twice", member.key));
      }
    }
    found.merge(merged);
    return found;
  }

  std::vector<std::string> read_nodes(const Item& item) {
    const std::string hostlist = fmt::to_string(fmt::join(scalars(item), ","));
    std::vector<std::string> names = at(item, [&] { return expand_hostlist(hostlist); });
    if (names.empty()) refuse(item, "nodes has no value");
    names_ += names.size();
    if (names_ > max_nodes) refuse(item, fmt::format("more than the limit of {} node names", max_nodes));
    return names;
  }

  Severity read_severity(const Item& item) {
    const std::string word = lower_case(scalar(item));
    if (word != "fail" && word != "warn")
      refuse(item, fmt::format("severity is fail or warn, not '{}'", shorten(word, 60)));
    return word == "fail" ? Severity::fail : Severity::warn;
  }

  void read_terms(const Item& item, Expectation& expectation) {
    for (const auto& [key, term] : members(item, {"value", "min", "max", "severity"})) {
      if (key == "value") expectation.values = scalars(term);
      if (key == "min") expectation.min = scalar(term);
      if (key == "max") expectation.max = scalar(term);
      if (key == "severity") expectation.severity = read_severity(term);
    }
    const bool is_range = expectation.min || expectation.max;
    if (is_range == expectation.values.empty()) return;
    refuse(item, fmt::format("{} has {}", item.key, is_range ? "both a value and a range" : "no value"));
  }

  Expectation read_expectation(const Item& item, std::string_view column, Severity severity) {
    Expectation expectation{.column = std::string(column), .line = item.line, .severity = severity};
    if (item.value.IsMap()) {
      read_terms(item, expectation);
    } else {
      expectation.values = scalars(item);
    }
    // A column that the catalogue lacks may yet be in the census.
    const SpecColumn known = find_spec_column(column);
    if (!known.info) return expectation;
    if (known.table == TableKind::sms) refuse(item, "a spec cannot state the values of single SMs");
    at(item, [&] { return Matcher(expectation, *known.info); });
    return expectation;
  }

  void read_group(const Item& item) {
    SpecGroup group;
    const Items parts = members(item, {"nodes", "gpus", "expect", "severity"});
    if (const auto found = parts.find("severity"); found != parts.end())
      group.severity = read_severity(found->second);
    for (const auto& [key, member] : parts) {
      if (key == "nodes") group.nodes = read_nodes(member);
      if (key == "gpus")
        group.expectations.push_back(read_expectation(member, node::gpu_count.name, group.severity));
      if (key != "expect") continue;
      for (const auto& [column, value] : members(member)) {
        if (column == "severity") refuse(value, "severity goes beside 'expect', or in a column's {}");
        group.expectations.push_back(read_expectation(value, column, group.severity));
      }
    }
    if (group.nodes.empty() && group.expectations.empty())
      refuse(item, "a group needs 'nodes', 'gpus' or 'expect'");
    if (group.nodes.empty() && !default_groups_.insert(group.severity).second)
      refuse(item, "only one group may leave out 'nodes', or one of each severity");
    std::stable_sort(
        group.expectations.begin(), group.expectations.end(),
        [](const Expectation& left, const Expectation& right) { return left.line < right.line; });
    spec_.groups.push_back(std::move(group));
  }

  std::vector<std::string> read_devices(const Item& item, std::string_view rule) {
    const auto found = std::ranges::find(all_rules(), rule, &Rule::name);
    const bool takes_ports = found != all_rules().end() && found->may_blame_ports();
    std::vector<std::string> devices;
    for (const std::string& text : scalars(item)) {
      for (const std::string_view part : split(text, ',')) {
        std::string device = lower_case(trim(part));
        const auto colons = std::count(device.begin(), device.end(), ':');
        if (colons == 0 && !device.starts_with("gpu-") && !device.starts_with("mig-") &&
            (!takes_ports || device.empty()))
          refuse(item, fmt::format("'{}' is neither a UUID nor a PCI address", shorten(part, 60)));
        const auto address = PciAddress::parse(device);
        devices.push_back(address ? address->text() : device);
      }
    }
    return devices;
  }

  void read_waiver(const Item& item) {
    Waiver waiver{.line = item.line};
    const Items parts = members(item, {"rule", "nodes", "devices", "seen", "severity", "until", "reason"});
    if (const auto found = parts.find("rule"); found != parts.end())
      waiver.rule = at(found->second, [&, name = scalar(found->second)] { return rule_named(name); });
    for (const auto& [key, member] : parts) {
      if (key == "nodes") waiver.nodes = read_nodes(member);
      if (key == "devices") waiver.devices = read_devices(member, waiver.rule);
      if (key == "reason") waiver.reason = scalar(member);
      if (key == "severity") waiver.severity = read_severity(member);
      if (key == "until") waiver.until = at(member, [day = scalar(member)] { return day_named(day); });
      if (key != "seen") continue;
      for (const auto& [column, value] : members(member)) {
        const auto has_it = [&name = column](const TableInfo& table) {
          return find_in_catalogue(table.kind, name) != nullptr;
        };
        if (std::ranges::none_of(known_tables(), has_it)) refuse(value, unknown_column(column));
        waiver.seen[column] = scalar(value);
      }
    }
    if (waiver.rule.empty()) refuse(item, "a waiver needs a 'rule'");
    if (waiver.reason.empty()) refuse(item, "a waiver needs a 'reason'");
    spec_.waivers.push_back(std::move(waiver));
  }

  void read_thresholds(const Item& item) {
    std::vector<std::string_view> known;
    for (const Threshold& threshold : all_thresholds()) known.push_back(threshold.name);
    for (const auto& [key, member] : members(item, known)) {
      const bool is_percent = key.ends_with("_percent");
      std::string text = scalar(member);
      if (is_percent && text.ends_with('%')) text.pop_back();
      const double value = YAML::Node(text).as<double>(-1), most = is_percent ? 100 : 1e15;
      if (!(value >= 0 && value <= most))
        refuse(member, fmt::format("{} takes a number from 0 to {}, not '{}'", key, most, shorten(text, 60)));
      spec_.thresholds[key] = value;
    }
  }

  Spec spec_;
  std::size_t spent_ = 0;
  std::size_t names_ = 0;
  std::set<Severity> default_groups_;
};

// yaml-cpp reads the first document and says nothing of the rest.
void refuse_second_document(std::string_view text, std::string_view source, int first_line) {
  int number = 0;
  bool ended = false;
  for (const std::string_view line : split(text, '\n')) {
    if (++number <= first_line) continue;
    const std::string_view word = line.substr(0, line.find_first_of(" \t\r"));
    const bool is_marker = word == "---" || word == "...";
    const std::string_view content = trim(is_marker ? line.substr(3) : line);
    ended = ended || is_marker;
    if (ended && !content.empty() && content[0] != '#')
      throw Error("{}: line {}: a spec is one YAML document, and this starts a second", source, number);
  }
}

std::string_view hint_for(std::string_view text, int line) {
  const auto lines = split(text, '\n');
  const std::string_view bad = line >= 0 && static_cast<std::size_t>(line) < lines.size() ? lines[line] : "";
  if (bad.substr(0, bad.find_first_not_of(" \t")).find('\t') != bad.npos)
    return " (indent with spaces, not tabs)";
  return bad.find('[') != bad.npos ? " (put a host list in quotes inside [] or {})" : "";
}

}  // namespace

std::string rule_named(std::string_view typed) {
  std::string name = lower_case(trim(typed));
  std::vector<std::string_view> known;
  for (const Rule& rule : all_rules()) known.push_back(rule.name);
  if (std::ranges::count(known, name) == 0) throw Error("{}", unknown_name("rule", name, known));
  return name;
}

std::string day_named(std::string_view typed) {
  const auto time = parse_utc(fmt::format("{}T00:00:00", trim(typed)));
  if (!time || day_of(format_utc(*time)) != trim(typed))
    throw Error("'{}' is no day such as 2027-01-31", shorten(typed, 60));
  return std::string(trim(typed));
}

Spec parse_spec(std::string_view typed, std::string_view source) {
  const std::string text = typed_text(typed, source, max_spec_bytes);
  if (text.starts_with("\x89HDF"))
    throw Error("{}: this is a census, not a spec; --write-expect drafts one from it", source);
  try {
    const YAML::Node root = YAML::Load(text);
    refuse_second_document(text, source, root.Mark().line + 1);
    Spec spec = SpecReader(source).read(root);
    spec.text = text;
    return spec;
  } catch (const YAML::DeepRecursion& error) {
    throw Error("{}: line {}: nested too deeply", source, error.mark.line + 1);
  } catch (const YAML::Exception& error) {
    throw Error("{}: line {}: not valid YAML: {}{}", source, error.mark.line + 1, error.msg,
                hint_for(text, error.mark.line));
  }
}

}  // namespace gpucensus::analyse::audit
