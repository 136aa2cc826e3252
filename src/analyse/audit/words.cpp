#include "analyse/audit/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include "base/text.hpp"

namespace gpucensus::inline analyse::audit {
std::string describe_status(std::string_view status, std::string_view detail) {
  return sentence(
      fmt::format("Status {}{}{}", status.empty() ? "unknown" : status, detail.empty() ? "" : ": ", detail));
}

StatusDetail split_advice(std::string_view detail) {
  const std::size_t stop = detail.rfind(". ");
  if (stop == detail.npos) return {detail};
  // The stop may lie in what a driver said.
  const std::string_view before = detail.substr(0, stop + 1);
  const auto count = [&](char mark) { return std::ranges::count(before, mark); };
  if (count('(') > count(')') || count('"') % 2 == 1) return {detail};
  const std::string_view last = detail.substr(stop + 2);
  const bool is_statement = last.starts_with("The ") || last.starts_with("It ") || last.starts_with("Its ");
  return is_statement ? StatusDetail{detail} : StatusDetail{before, last};
}

std::string capitalised(std::string text) {
  if (!text.empty() && text[0] >= 'a' && text[0] <= 'z' && text[0] != 'x') text[0] -= 'a' - 'A';
  return text;
}

}  // namespace gpucensus::analyse::audit
