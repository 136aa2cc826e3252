#pragma once

#include <span>
#include <string>
#include <string_view>

namespace gpucensus::audit {

std::string lower_case(std::string_view text);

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
