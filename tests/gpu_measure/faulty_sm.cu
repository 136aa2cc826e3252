// The product's SM tests, with a fault that saboteur.cpp plants.
#include <type_traits>

#include "tensor_tests.cuh"

using namespace gpucensus::kernels;

// -1 for none.
__device__ int wrong_smid;
__device__ int wrong_test;
// If above 0, the fault comes only with one value in 2 to this power.
__device__ int rare_bits;
__device__ int slow_smid;

namespace {

__device__ long long slow_sm_start;

// It touches no value, so the loops are the product's own.
struct SlowTap : PlainTap {
  __device__ explicit SlowTap(unsigned test) : PlainTap(test) {
    if (static_cast<int>(read_smid()) != slow_smid || threadIdx.x != 0) return;
    if (test == fp32_test) slow_sm_start = clock64();
    if (test == special_function_test) {
      // A sixth of the time so far.
      const long long end = clock64() + (clock64() - slow_sm_start) / 6;
      while (clock64() < end) continue;
    }
  }
};

// It makes the loops so long that some SMs wait for their instructions, and seem slow.
class FaultyTap {
 public:
  __device__ explicit FaultyTap(unsigned test) {
    if (static_cast<int>(read_smid()) != wrong_smid || test != wrong_test) return;
    if (rare_bits > 0)
      rare_ = 1U << (32 - rare_bits);
    else if (threadIdx.x == 77)
      countdown_ = test < sm_test_count ? 100 : 10;
  }

  // The least that can go wrong: the lowest bit of one result of one thread.
  template <class Value>
  __device__ Value operator()(Value value) {
    const bool is_due = --countdown_ == 0;
    std::conditional_t<sizeof value == 8, std::uint64_t, std::uint32_t> bits;
    memcpy(&bits, &value, sizeof value);
    const auto mixed = static_cast<std::uint32_t>(bits ^ bits >> 4 * sizeof bits) * 0x9E3779B1U + 0x7F4A7C15U;
    bits ^= is_due | (mixed < rare_);
    memcpy(&value, &bits, sizeof value);
    return value;
  }

 private:
  int countdown_ = -1;
  unsigned rare_ = 0;
};

}  // namespace

extern "C" __global__ void __launch_bounds__(sm_threads, 1) test_sms(const SmJob job) {
  run_sm_tests<FaultyTap>(job);
}

extern "C" __global__ void __launch_bounds__(sm_threads, 1) test_sms_with_slow_sm(const SmJob job) {
  run_sm_tests<SlowTap>(job);
}

TENSOR_KERNELS(FaultyTap)
