#pragma once

#include <string>
#include <string_view>

namespace gpucensus::inline analyse::audit {

// "Status lost: The GPU has fallen off the bus."
std::string describe_status(std::string_view status, std::string_view detail);

// The detail of a fault's status says what happened, and its last sentence of several what the admin should
// do. Pages for a vendor take only the first part.
struct StatusDetail {
  std::string_view account, advice;
};
StatusDetail split_advice(std::string_view detail);

// In the message of a waived finding, the site's reason follows this.
inline constexpr std::string_view waiver_mark = " Waived: ";

// With a capital first letter. A link's width keeps its small x.
std::string capitalised(std::string text);

}  // namespace gpucensus::analyse::audit
