#include "model/text.hpp"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace gpucensus {

std::string printable(std::string_view text) {
  const auto is_plain = [](char character) { return character >= ' ' && character <= '~'; };
  std::string safe;
  while (!text.empty()) {
    // Plain runs are copied, since fmt would also escape their quotes and backslashes.
    const auto plain =
        static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), is_plain) - text.begin());
    safe += text.substr(0, plain);
    text.remove_prefix(plain);
    const auto other =
        static_cast<std::size_t>(std::find_if(text.begin(), text.end(), is_plain) - text.begin());
    if (other == 0) break;
    const std::string quoted = fmt::format("{:?}", text.substr(0, other));
    safe.append(quoted, 1, quoted.size() - 2);
    text.remove_prefix(other);
  }
  return safe;
}

std::string shorten(std::string_view text, std::size_t length) {
  if (text.size() <= length) return std::string(text);
  while (length > 0 && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80) --length;
  return fmt::format("{}…", text.substr(0, length));
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t at = 0; (at = text.find(separator)) != text.npos; text.remove_prefix(at + 1)) {
    parts.push_back(text.substr(0, at));
  }
  parts.push_back(text);
  return parts;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string_view model_name(std::string_view name) {
  constexpr std::string_view vendor = "NVIDIA ";
  return name.starts_with(vendor) ? name.substr(vendor.size()) : name;
}

std::string format_bytes(double bytes) {
  if (bytes < 1024) return fmt::format("{:.0f} bytes", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (bytes /= 1024; bytes >= 1024 && unit + 1 < units.size(); bytes /= 1024) ++unit;
  return fmt::format("{:.1f} {}", bytes, units[unit]);
}

std::vector<std::string_view> clock_event_names(std::int64_t reasons) {
  constexpr std::array<std::string_view, 9> by_bit{
      "idle",          "application_clocks",  "sw_power_cap",        "hw_slowdown",
      "sync_boost",    "sw_thermal_slowdown", "hw_thermal_slowdown", "hw_power_brake",
      "display_clocks"};
  std::vector<std::string_view> names;
  for (std::size_t bit = 0; bit < by_bit.size(); ++bit) {
    if ((reasons >> bit & 1) != 0) names.push_back(by_bit[bit]);
  }
  if (reasons >> by_bit.size() != 0) names.emplace_back("other");
  return names;
}

std::string format_cell(const ColumnInfo& info, const Cell& cell) {
  if (!cell.present()) return fmt::format("missing ({})", name_of(cell.gap()));
  const auto number = cell.number();
  if (!number) return printable(cell.text());
  if (const auto integer = cell.integer()) {
    if (info.units == "flag" && (*integer == 0 || *integer == 1)) return *integer == 1 ? "yes" : "no";
    if (info.units == "bytes" && *integer >= 1 << 20)
      return fmt::format("{} bytes ({})", *integer, format_bytes(*number));
    if (info.name.starts_with("clock_event_reasons")) {
      return *integer == 0 ? "none" : fmt::to_string(fmt::join(clock_event_names(*integer), ", "));
    }
    if (info.units == "mask") return fmt::format("{:#x}", *integer);
    constexpr std::array compute_modes{"default", "exclusive thread", "prohibited", "exclusive process"};
    if (info.name == "compute_mode" && *integer >= 0 && *integer < 4) return compute_modes.at(*integer);
  }
  const std::string value = cell.integer() ? cell.to_string() : fmt::format("{:.1f}", *number);
  return info.units.empty() ? value : fmt::format("{} {}", value, printable(info.units));
}

std::string format_utc(std::chrono::system_clock::time_point time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const auto microseconds = std::chrono::duration_cast<std::chrono::microseconds>(time - seconds).count();
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:06}Z",
                     fmt::gmtime(std::chrono::system_clock::to_time_t(seconds)), microseconds);
}

}  // namespace gpucensus
