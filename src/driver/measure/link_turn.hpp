#pragma once

namespace gpucensus {

// A turn on the node's host links, which GPUs share through switches, root ports and the host's memory.
// It works across ranks and jobs, needs no file, and ends with its process.
class LinkTurn {
 public:
  // Waits for the turn, but not for more than a few seconds: its holder may have hung.
  LinkTurn();
  LinkTurn(const LinkTurn&) = delete;
  ~LinkTurn();

  // False if the wait was given up, so that another GPU may be copying too.
  bool alone() const { return alone_; }

 private:
  int socket_;
  bool alone_ = false;
};

}  // namespace gpucensus
