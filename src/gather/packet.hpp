#pragma once

#include <string>
#include <tuple>
#include <vector>

namespace gpucensus {

// A rank's request to rank 0, or the reply to it.
struct Item {
  int round = 0;
  int origin = 0;
  std::string body;

  static auto fields(auto& self) { return std::tie(self.round, self.origin, self.body); }
};

struct Packet {
  // The first four travel along the relay tree, the others between the ranks of one node.
  enum class Kind { requests, replies, ping, pong, view, tasks, results };

  Kind kind = Kind::ping;
  std::vector<Item> items;

  static auto fields(auto& self) { return std::tie(self.kind, self.items); }
};

}  // namespace gpucensus
