#pragma once

#include <array>
#include <optional>
#include <tuple>

#include "driver/nvml_api.hpp"

namespace gpucensus {

// The readers that model/columns/nvml.def names. A failed call gives a gap with its reason; only a lost GPU
// throws.
class NvmlReader {
 public:
  struct Links {
    Cell count, active_count, states, peers;
  };
  struct Fabric {
    Cell state, status, clique_id;
  };

  explicit NvmlReader(nvmlDevice_t device) : device_(device) {}

  // For a call whose last parameter is its one result.
  template <class... Parameters, class... Inputs>
  Cell number(Symbol<nvmlReturn_t(nvmlDevice_t, Parameters...)> symbol, Inputs... inputs) const {
    using Pointer = std::tuple_element_t<sizeof...(Inputs), std::tuple<Parameters...>>;
    std::remove_pointer_t<Pointer> value{};
    const Gap gap = ask(symbol, inputs..., &value);
    return gap == Gap::present ? Cell(static_cast<std::int64_t>(value)) : gap;
  }

  // For a call with several results.
  template <std::size_t index, class... Results>
  Cell output(Symbol<nvmlReturn_t(nvmlDevice_t, Results*...)> symbol) const {
    std::tuple<Results...> values{};
    const Gap gap = std::apply([&](auto&... value) { return this->ask(symbol, &value...); }, values);
    return gap == Gap::present ? Cell(static_cast<std::int64_t>(std::get<index>(values))) : gap;
  }

  template <class Struct, class Field>
  Cell member(Symbol<nvmlReturn_t(nvmlDevice_t, Struct*)> symbol, Field Struct::*field) const {
    Struct value{};
    const Gap gap = ask(symbol, &value);
    return gap == Gap::present ? Cell(value.*field) : gap;
  }

  template <class Function, class... Inputs>
  Cell text(Symbol<Function> symbol, Inputs... inputs) const {
    TextBuffer buffer{};
    return text_or_gap(ask(symbol, inputs..., buffer.data(), static_cast<unsigned>(buffer.size() - 1)),
                       buffer);
  }

  static Cell watts(const Cell& milliwatts);
  static Cell named(const Cell& index, std::initializer_list<const char*> names);

  Cell pci_address() const;
  Cell gsp_firmware_version() const;
  Cell ecc_errors(nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter) const;
  Cell retired_pages(nvmlPageRetirementCause_t cause) const;
  Cell recovery_action() const;
  Cell clock_event_reasons() const;
  // `function` is a name without its version.
  Cell processes(const std::string& function) const;
  const Links& nvlinks();
  Fabric fabric() const;

  // Throws if some call said that the GPU needs a reset. Such a GPU still answers others, so it comes last.
  void check_soundness() const;

  // Gap::present if the call succeeded.
  template <class Function, class... Arguments>
  Gap ask(Symbol<Function> symbol, Arguments... arguments) const {
    return judge(symbol.name, nvml_try(symbol, device_, arguments...));
  }

 private:
  // Larger than every NVML_*_BUFFER_SIZE.
  using TextBuffer = std::array<char, 256>;

  Gap judge(const char* call, nvmlReturn_t result) const;
  static Cell text_or_gap(Gap gap, const TextBuffer& buffer);
  std::string nvlink_peer(unsigned link) const;

  nvmlDevice_t device_;
  std::optional<Links> links_;
  mutable std::string call_wanting_reset_;
};

}  // namespace gpucensus
