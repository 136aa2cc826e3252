#pragma once

#include <span>
#include <string>
#include <string_view>

namespace gpucensus::audit {

std::string lower_case(std::string_view text);

// A file's text with plain spaces for the no-break ones that come with pasting from a web page. Throws Error
// past `limit` bytes, and for lines that end in CR alone.
std::string typed_text(std::string_view text, std::string_view source, std::size_t limit);

// "unknown key 'node'; did you mean 'nodes'?"
std::string unknown_name(std::string_view noun, std::string_view name,
                         std::span<const std::string_view> known);

// Whether Slurm reads this name in a host list as that one node and nothing more.
bool is_plain_host_name(std::string_view name);

// The text with a full stop, unless it ends in one.
std::string sentence(std::string_view text);

// "Status lost: The GPU has fallen off the bus."
std::string describe_status(std::string_view status, std::string_view detail);

}  // namespace gpucensus::audit
