#pragma once

#include <map>

#include "gather/relay_tree.hpp"
#include "model/census.hpp"

namespace gpucensus {

// Each rank makes two requests. To the roll call it brings its node's identity, and gets a Roster. To the
// report a node's first rank brings the node's census, and the reply lets every rank go.
inline constexpr int roll_call_round = 0;
inline constexpr int report_round = 1;

struct Roster {
  // The ranks of the node, its leader first. Empty for a rank that has nothing to do.
  std::vector<int> ranks;
  std::string scan_time;

  static auto fields(auto& self) { return std::tie(self.ranks, self.scan_time); }
};

// Rank 0's side of the two rounds.
class Coordinator {
 public:
  // With `cancelled`, every roster is empty, so that no GPU is touched.
  Coordinator(RelayTree& tree, int size, std::string scan_time, bool cancelled);

  // Takes in new requests. Sends the rosters once all ranks have called in, or the roll call is overdue.
  void serve(bool roll_call_overdue);
  bool all_reported() const { return reported_.size() == static_cast<std::size_t>(size_); }
  // The ranks that never came to the roll call, whose nodes are therefore unknown.
  std::vector<int> unknown_ranks() const;

  // The reports so far, with a `timeout` row for each node that called in and then fell silent. Not settled.
  Census take_census();
  void release_ranks();

 private:
  void enrol(const Item& request);
  void send_roster(const std::vector<int>& ranks);

  RelayTree& tree_;
  int size_;
  std::string scan_time_;
  bool cancelled_;
  bool roll_call_closed_ = false;
  // By encoded identity.
  std::map<std::string, std::vector<int>> ranks_by_node_;
  std::vector<bool> enrolled_;
  int enrolled_count_ = 0;
  // Whether each rank that reported brought a census.
  std::map<int, bool> reported_;
  Census census_;
};

}  // namespace gpucensus
