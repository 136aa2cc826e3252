#pragma once

#include <functional>

#include "gather/coordinator.hpp"
#include "probe/workers.hpp"

namespace gpucensus {

struct ScanSettings {
  ProbeOptions probe;
  // Seconds for a node's GPUs, on top of the time to measure.
  double timeout = 60;
  int fan_in = 64;
  // Called on each node's leader, before the node's census is sent on.
  std::function<void(const Census&)> on_node_census;
  // Called on rank 0 while it waits.
  std::function<void(const std::string&)> on_progress;
};

// One rank's part in a scan. Every wait has a deadline, and the rank keeps relaying while it waits.
class Scan {
 public:
  // `cancelled` counts on rank 0 only: the ranks then meet and part without touching a GPU.
  Scan(Transport& transport, Workers& workers, ScanSettings settings, bool cancelled);

  // Reads this rank's share of its node and sends it on. Rank 0 returns when all have reported, or at its
  // deadline.
  void run();

  // On rank 0, after run.
  Coordinator& coordinator() { return coordinator_.value(); }
  const std::string& scan_time() const { return scan_time_; }

  // The last step: rank 0 lets the others go, and they wait for that. False if some rank is silent.
  bool part();

 private:
  using Mailbox = std::map<int, std::string>;

  bool wait_until(Clock::time_point deadline, const std::function<bool()>& done);
  bool exchange_messages();
  void tell(int rank, Packet::Kind kind, std::string body);
  Clock::time_point devices_deadline() const;
  std::vector<TaskResult> read_devices(const std::vector<Task>& tasks, Clock::time_point deadline);
  void follow(int leader, const RankView& view);
  Census lead(const Roster& roster, RankView view);

  Transport& transport_;
  Workers& workers_;
  ScanSettings settings_;
  Record identity_;
  std::string scan_time_;
  struct Schedule {
    Clock::time_point listing, roll_call, devices, report, release;
  } due_;
  RelayTree tree_;
  std::optional<Coordinator> coordinator_;
  // From the other ranks of this node, by kind and sender.
  std::map<Packet::Kind, Mailbox> mail_;
};

}  // namespace gpucensus
