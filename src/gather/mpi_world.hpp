#pragma once

#include <chrono>
#include <memory>

#include "gather/launcher.hpp"
#include "gather/transport.hpp"

namespace gpucensus {

// MPI_COMM_WORLD, used without any call that waits for another rank.
class MpiWorld : public Transport {
 public:
  // Hides the GPUs from this process, so start the workers first. If MPI has not started within `limit`, ends
  // the process with a message and status 2.
  MpiWorld(const Launcher& launcher, std::chrono::duration<double> limit);
  ~MpiWorld() override;

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  void send(Message message) override;
  std::optional<Message> receive() override;
  bool in_transit() const override;

  // For a job whose ranks all answer. Ends the process with `status` if one stops after all.
  void finalize(int status);
  // For a job with a silent rank, where MPI_Finalize would hang.
  [[noreturn]] static void abort(int status);

 private:
  struct Transfers;
  std::unique_ptr<Transfers> transfers_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace gpucensus
