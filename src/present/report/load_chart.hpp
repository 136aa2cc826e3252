#pragma once

#include "census/census.hpp"

namespace gpucensus::present {

// A node's burn-in over time. The page and the sign-off both show it, in the style of web/load_chart.css.
struct LoadChart {
  struct Panel {
    std::string title, range;
    // For each GPU, the points of an SVG polyline within `view_box`.
    std::vector<std::string> lines;
  };
  static constexpr std::string_view view_box = "0 -2 140 48";
  // Empty if the node had no burn-in.
  std::vector<Panel> panels;
  std::string period;
  std::vector<std::string> addresses;
};

LoadChart make_load_chart(const Census& census, std::size_t node);

}  // namespace gpucensus::present
