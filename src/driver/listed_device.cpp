#include "driver/listed_device.hpp"

#include <fmt/format.h>

#include <cstdio>

namespace gpucensus {

std::string normal_pci_address(const char* address) {
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned device = 0;
  unsigned function = 0;
  if (std::sscanf(address, "%8x:%2x:%2x.%1x", &domain, &bus, &device, &function) != 4) return "";
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function);
}

}  // namespace gpucensus
