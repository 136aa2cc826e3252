#pragma once

#include <functional>
#include <vector>

#include "driver/cuda_api.hpp"
#include "measure_jobs.hpp"

// Launching and timing, in the current context and its default stream. Everything throws DriverError.
namespace gpucensus {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;
inline constexpr std::size_t gibibyte = std::size_t{1} << 30;

// The memory kernels take whole pages of the GPU.
inline constexpr std::size_t memory_page = 2 * mebibyte;
inline constexpr std::size_t whole_pages(std::size_t bytes) { return bytes / memory_page * memory_page; }

struct MemoryInfo {
  std::size_t free = 0;
  std::size_t total = 0;
};
MemoryInfo read_memory_info();

template <class Job>
void launch_kernel(CUfunction function, std::size_t blocks, unsigned threads, unsigned shared_bytes,
                   Job job) {
  void* parameter = &job;
  cuda_call(CUDA(cuLaunchKernel), function, static_cast<unsigned>(blocks), 1U, 1U, threads, 1U, 1U,
            shared_bytes, nullptr, &parameter, nullptr);
}

// kernels/measure.cu, loaded for the rest of the context's life.
class MeasureKernels {
 public:
  // Throws with Cause::unsupported if no machine code fits this GPU and driver.
  MeasureKernels();

  void write_pattern(const kernels::PatternJob& job, std::size_t bytes) const;
  void check_pattern(const kernels::PatternJob& job, std::size_t bytes) const;
  void copy(const kernels::CopyJob& job, std::size_t bytes) const;
  CUfunction test_sms() const { return test_sms_; }
  CUfunction time_l2() const { return time_l2_; }

 private:
  CUfunction write_ = nullptr;
  CUfunction check_ = nullptr;
  CUfunction copy_ = nullptr;
  CUfunction test_sms_ = nullptr;
  CUfunction time_l2_ = nullptr;
};

// The median rate, in GB/s, of a transfer that `enqueue` starts. A slow one is repeated less often.
// `meanwhile` is called while the timed transfers run.
double median_rate(
    std::size_t bytes, const std::function<void()>& enqueue, const std::function<void()>& meanwhile = [] {});

// Of one value or more; of an even number, the upper middle one.
double median_of(std::vector<double> values);

}  // namespace gpucensus
