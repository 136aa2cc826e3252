#pragma once

#include <vector>

#include "driver/measure/steps.hpp"

namespace gpucensus {

// Runs a kernel of kernels/sm_tests.cuh once on each SM, a batch of launches at a time. Throws DriverError.
class SmLauncher {
 public:
  static constexpr unsigned most_launches = 8;

  explicit SmLauncher(Measurement& measurement);

  const kernels::SmJob& job() const { return job_; }

  // Returns while they run.
  void start(CUfunction kernel, unsigned launches);
  // Waits for them.
  std::vector<kernels::SmReport> finish() const;

 private:
  kernels::SmJob job_;
  std::size_t blocks_;
  unsigned launches_ = 0;
  DeviceBuffer reports_;
  DeviceBuffer claims_;
  DeviceBuffer chain_;
};

}  // namespace gpucensus
