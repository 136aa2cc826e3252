#pragma once

#include <optional>
#include <string>

namespace gpucensus {

struct Message {
  int peer;
  std::string bytes;
};

// Messages between ranks. No call waits for another rank, and order is not kept.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual void send(Message message) = 0;
  virtual std::optional<Message> receive() = 0;
  // Whether messages are on their way, and want receive() called often.
  virtual bool in_transit() const { return false; }
};

// A job of one process, without MPI.
class LoneTransport : public Transport {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void send(Message /*message*/) override {}
  std::optional<Message> receive() override { return std::nullopt; }
};

}  // namespace gpucensus
