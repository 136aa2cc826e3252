#pragma once

// A buyer's decision on each node. Whatever the audit holds against hardware rejects it, and what was not
// tested in full is not accepted.

#include "analyse/audit/audit.hpp"

namespace gpucensus::inline analyse::audit {

enum class Decision { accepted, rejected, untested };
inline constexpr std::array<std::string_view, 3> decision_names{"accepted", "rejected", "untested"};
inline std::string_view name_of(Decision decision) {
  return decision_names.at(static_cast<std::size_t>(decision));
}

struct NodeDecision {
  std::string name;
  // `none` for a node that the census lacks.
  std::size_t row = none;
  Decision decision = Decision::accepted;
  std::vector<std::string> reasons;
};

struct Acceptance {
  // In natural order.
  std::vector<NodeDecision> nodes;
  // Those of the audit's findings that reject a node.
  std::vector<const Finding*> defects;
  // Of the accepted nodes, how many the scan was not asked to put through these.
  std::size_t without_burn_in = 0, without_network_test = 0;

  std::size_t count(Decision decision) const;
  bool accepts_all() const { return !nodes.empty() && count(Decision::accepted) == nodes.size(); }
};

// From an audit with Options::for_delivery, which must outlive the answer.
Acceptance decide(const Census& census, const Result& result);

}  // namespace gpucensus::analyse::audit
