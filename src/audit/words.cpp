#include "audit/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

#include "model/error.hpp"
#include "model/text.hpp"

namespace gpucensus::audit {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t at = 1; at <= to.size(); ++at) {
      const std::size_t replaced = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = costs[at];
      costs[at] = std::min({replaced, costs[at] + 1, costs[at - 1] + 1});
    }
  }
  return costs.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string typed_text(std::string_view text, std::string_view source, std::size_t limit) {
  if (text.size() > limit) throw Error("{}: larger than the limit of {} bytes", source, limit);
  if (text.find('\n') == text.npos && trim(text).find('\r') != text.npos)
    throw Error("{}: its lines end in CR alone; save it with LF or CRLF", source);
  constexpr std::string_view no_break_space = "\xC2\xA0";
  std::string plain;
  for (std::size_t at = 0; (at = text.find(no_break_space)) != text.npos;
       text.remove_prefix(at + no_break_space.size()))
    plain.append(text.substr(0, at)).push_back(' ');
  return plain.append(text);
}

std::string unknown_name(std::string_view noun, std::string_view name,
                         std::span<const std::string_view> known) {
  const std::string shown = shorten(name, 80), typed = lower_case(shown);
  // People shorten names as well as mistype them: "vbios" is nearer to vbios_version than to rank.
  const auto distance = [&](std::string_view candidate) {
    const std::size_t edits = edit_distance(typed, candidate);
    return std::pair(candidate.find(typed) == candidate.npos ? edits : std::min<std::size_t>(edits, 2),
                     edits);
  };
  const auto nearest = std::min_element(
      known.begin(), known.end(), [&](auto left, auto right) { return distance(left) < distance(right); });
  return fmt::format("unknown {} '{}'; did you mean '{}'?", noun, shown, *nearest);
}

bool is_plain_host_name(std::string_view name) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
  };
  return !name.empty() && name.size() <= 255 && std::all_of(name.begin(), name.end(), is_plain) &&
         lower_case(name) != "all";
}

std::string sentence(std::string_view text) {
  text = trim(text);
  return fmt::format("{}{}", text, text.empty() || text.ends_with('.') ? "" : ".");
}

std::string describe_status(std::string_view status, std::string_view detail) {
  return sentence(
      fmt::format("Status {}{}{}", status.empty() ? "unknown" : status, detail.empty() ? "" : ": ", detail));
}

}  // namespace gpucensus::audit
