// Does harm on the real GPU, behind the back of the shipped binary. Its orders:
//
//   PLANT_OFFSET       the byte to harm, in the last allocation that is larger than that
//   PLANT_AND, _XOR    what to do to that byte between each write of the sweep and its check
//   PLANT_ZEROS        or: how many bytes to zero from there
//   PLANT_WRONG_SM     the smid that miscalculates, in test number PLANT_WRONG_TEST
//   PLANT_LAUNCH       only in this launch of that test's kernel, counted from 1
//   PLANT_RARE         only for one value in 2 to this power
//   PLANT_SLOW_SM      the smid that dawdles
//   PLANT_KERNELS      a file of kernels, whose tensor kernels stand in for the binary's own
#include <string>
#include <string_view>

#include "embedded/faulty_sm_fatbin.hpp"
#include "real_cuda.hpp"
#include "tensor_work.hpp"

namespace {

CUfunction write_kernel = nullptr;
CUfunction check_kernel = nullptr;
CUfunction sm_kernel = nullptr;
CUfunction last_kernel = nullptr;
CUmodule faulty_module = nullptr;
CUdeviceptr victim_byte = 0;
int sm_launches = 0;

// The one that runs the test in which an SM is to miscalculate.
std::string faulty_kernel_name() {
  const long long format = order("PLANT_WRONG_TEST") - gpucensus::kernels::sm_test_count;
  return format < 0 ? "test_sms" : std::string("multiply_") + gpucensus::kernels::format_names[format];
}

void harm_memory() {
  if (order("PLANT_ZEROS") > 0) return must(REAL(cuMemsetD8)(victim_byte, 0, order("PLANT_ZEROS")));
  unsigned char byte = 0;
  must(REAL(cuMemcpyDtoH)(&byte, victim_byte, 1));
  must(REAL(cuMemsetD8)(victim_byte, (byte & order("PLANT_AND")) ^ order("PLANT_XOR", 0), 1));
}

void tell_faulty_kernel(const char* variable, long long value) {
  CUdeviceptr address = 0;
  must(REAL(cuModuleGetGlobal)(&address, nullptr, faulty_module, variable));
  must(REAL(cuMemsetD32)(address, static_cast<unsigned>(value), 1));
}

void harm_sms() {
  ++sm_launches;
  const bool is_due = order("PLANT_LAUNCH", sm_launches) == sm_launches;
  tell_faulty_kernel("wrong_smid", is_due ? order("PLANT_WRONG_SM") : -1);
  tell_faulty_kernel("wrong_test", order("PLANT_WRONG_TEST"));
  tell_faulty_kernel("rare_bits", order("PLANT_RARE"));
  tell_faulty_kernel("slow_smid", order("PLANT_SLOW_SM"));
}

}  // namespace

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  const CUresult result = REAL(cuMemAlloc)(address, bytes);
  const auto offset = static_cast<size_t>(order("PLANT_OFFSET"));
  if (result == CUDA_SUCCESS && offset < bytes) victim_byte = *address + offset;
  return result;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const std::string_view wanted = name;
  if (const char* const file = std::getenv("PLANT_KERNELS"); file && wanted.starts_with("multiply_")) {
    if (!faulty_module) must(REAL(cuModuleLoad)(&faulty_module, file));
    return REAL(cuModuleGetFunction)(function, faulty_module, name);
  }
  const bool is_replaced =
      wanted == faulty_kernel_name() && (order("PLANT_WRONG_SM") >= 0 || order("PLANT_SLOW_SM") >= 0);
  if (is_replaced)
    must(REAL(cuModuleLoadData)(&faulty_module, gpucensus::embedded::faulty_sm_fatbin().data()));
  if (is_replaced && wanted == "test_sms" && order("PLANT_SLOW_SM") >= 0) name = "test_sms_with_slow_sm";
  const CUresult result = REAL(cuModuleGetFunction)(function, is_replaced ? faulty_module : module, name);
  if (is_replaced) sm_kernel = *function;
  if (wanted == "write_pattern") write_kernel = *function;
  if (wanted == "check_pattern") check_kernel = *function;
  return result;
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  if (victim_byte != 0 && kernel == check_kernel && last_kernel == write_kernel) harm_memory();
  if (kernel == sm_kernel) harm_sms();
  last_kernel = kernel;
  return REAL(cuLaunchKernel)(kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,
                              parameters, extra);
}
