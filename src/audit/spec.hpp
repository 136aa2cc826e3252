#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/column_info.hpp"

// What a site ordered, and what it has agreed to live with. docs/audit.md describes the file.
namespace gpucensus::audit {

inline constexpr std::size_t max_spec_bytes = 1 << 20;

struct Thresholds {
  double slow_percent = 5;
  double slow_sm_percent = 10;
  double memory_percent = 1;
  double remapped_rows = 10;
};

// Values stay as typed until the column's type is known, so that version 580.10 keeps its zero.
struct Expectation {
  std::string column;
  int line = 0;
  // Any of these; if there are none, a range.
  std::vector<std::string> values;
  std::optional<std::string> min;
  std::optional<std::string> max;
};

struct SpecGroup {
  // Empty: every node that has GPUs.
  std::vector<std::string> nodes;
  std::vector<Expectation> expectations;
};

struct Waiver {
  std::string rule;
  // An empty list matches all. Devices are UUIDs or PCI addresses, in lower case.
  std::vector<std::string> nodes;
  std::vector<std::string> devices;
  std::string reason;
};

struct Spec {
  // The file's name, for messages.
  std::string source;
  std::vector<SpecGroup> groups;
  std::vector<Waiver> waivers;
  Thresholds thresholds;
};

// Throws Error with the source, the line and the cause.
Spec parse_spec(std::string_view typed, std::string_view source = "spec");

}  // namespace gpucensus::audit
