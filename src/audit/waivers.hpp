#pragma once

#include <set>

#include "audit/rule.hpp"

namespace gpucensus::audit {

// The spec's waivers, indexed by what they cover.
class Waivers {
 public:
  explicit Waivers(const Fleet& fleet);

  // Turns what is waived into information that gives the reason.
  void apply(const Rule& rule, Verdicts& verdicts) const;

 private:
  const Waiver* find(std::string_view rule, std::string_view node, std::size_t device) const;

  struct Entry {
    const Waiver* waiver;
    // Empty for all.
    std::set<std::string, std::less<>> nodes;
  };

  const Fleet& fleet_;
  // By rule, then device in lower case, or "" for all.
  std::map<std::pair<std::string_view, std::string>, Rows> index_;
  std::vector<Entry> entries_;
};

}  // namespace gpucensus::audit
