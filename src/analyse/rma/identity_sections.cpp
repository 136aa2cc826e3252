#include <fmt/format.h>

#include "analyse/rma/sections.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "census/cell_text.hpp"
#include "census/status.hpp"
#include "fleet/series/scan_times.hpp"

namespace gpucensus::inline analyse::rma {
namespace {

struct Fact {
  std::string_view label;
  ColumnId column;
  // Otherwise the sheet says that it is missing, since the vendor will ask.
  bool optional = false;
};

constexpr std::array card_facts{
    Fact{"Product", device::name},        Fact{"Serial number", device::serial},
    Fact{"UUID", device::uuid},           Fact{"Part number", device::part_number},
    Fact{"PCI id", device::pci_id},       Fact{"PCI subsystem id", device::pci_subsystem_id, true},
    Fact{"VBIOS", device::vbios_version}, Fact{"InfoROM image", device::inforom_image_version, true},
};

constexpr std::array place_facts{
    Fact{"Node", node::name},
    Fact{"Slot (PCI address)", device::pci_address},
    Fact{"Module on the baseboard", device::module_id},
    Fact{"Server maker", node::system_vendor},
    Fact{"Server model", node::system_model},
    Fact{"Server serial number", node::system_serial},
    Fact{"Rack chassis serial number", device::chassis_serial, true},
    Fact{"Slot in the rack chassis", device::chassis_slot, true},
    Fact{"Compute tray", device::chassis_tray, true},
    Fact{"BIOS", node::bios_version, true},
    Fact{"Operating system", node::os_release, true},
    Fact{"Kernel", node::kernel_version, true},
    Fact{"Driver", node::driver_version},
};

// Each fact from the first of the sightings that has it.
void add_facts(Section& section, std::span<const Fact> facts, std::span<const Sighting> sightings,
               const Census& now) {
  for (const Fact& fact : facts) {
    const auto knows = [&](const Sighting& seen) { return !seen.cell(fact.column).to_string().empty(); };
    const auto source = std::ranges::find_if(sightings, knows);
    const bool known = source != sightings.end();
    if (!known && fact.optional) continue;
    const Sighting& seen = known ? *source : sightings.front();
    section.lines.push_back({std::string(fact.label),
                             format_cell(info_of(fact.column), seen.cell(fact.column)),
                             known ? date_note(seen, now) : "", known ? Mark::plain : Mark::lacking});
    if (known && seen.census == &now) section.lines.back().column = fact.column;
  }
}

std::string time_seen(const Sighting& seen) {
  return short_time(time_read(*seen.census, seen.node, seen.row));
}

// A card whose node was not read may be sound.
Line absence_of(const Card& card, const Census& now) {
  const std::size_t node = card.latest().node_now;
  if (node == none) return {"Status", "unknown", "its node is not in the latest census", Mark::lacking};
  const std::string_view status = now.nodes[node::status].text(node);
  if (!node_status::was_read(status))
    return {"Status", "unknown", fmt::format("its node was not read: {}", printable(status)), Mark::lacking};
  return {"Status", "gone from its node",
          fmt::format("at the scan of {}", short_time(now.nodes[node::scan_time].text(node))), Mark::raised};
}

}  // namespace

std::string short_time(std::string_view time) {
  if (!parse_utc(time)) return time.empty() ? "an unknown time" : printable(time);
  return fmt::format("{} {} UTC", time.substr(0, 10), time.substr(11, 5));
}

std::string date_note(const Sighting& seen, const Census& now) {
  return seen.census == &now ? "" : "as of " + time_seen(seen);
}

std::string part_prefix(const Sighting& seen, std::size_t row) {
  if (row == seen.row) return "";
  const auto part = [&](ColumnId column) {
    return printable(seen.census->devices[column].cell(row).to_string());
  };
  if (part(device::gpu_instance_id).empty()) return part(device::uuid) + ": ";
  return fmt::format("MIG {} (GI {}, CI {}): ", part(device::mig_profile), part(device::gpu_instance_id),
                     part(device::compute_instance_id));
}

std::vector<ColumnId> identity_columns() {
  std::vector<ColumnId> columns{device::read_time, device::mig_profile, device::gpu_instance_id,
                                device::compute_instance_id};
  for (const Fact& fact : card_facts) columns.push_back(fact.column);
  for (const Fact& fact : place_facts) columns.push_back(fact.column);
  return columns;
}

Section card_section(const Card& card, const Census& now) {
  Section section{"Card"};
  add_facts(section, card_facts, card.sightings, now);
  if (card.latest().text(device::uuid).empty() && card.sightings.size() > 1) {
    section.note =
        "This GPU cannot tell who it is. The dated values are of the last card seen in its slot: check the "
        "serial against its label.";
  }
  // A card in MIG mode works only through its instances.
  std::string_view status = card.latest().text(device::status);
  std::string part;
  for (const std::size_t row : card.latest().rows()) {
    const std::string_view own = card.latest().census->devices[device::status].text(row);
    if (device_status::is_fault(status) || !device_status::is_fault(own)) continue;
    status = own;
    part = part_prefix(card.latest(), row);
  }
  const Mark mark = device_status::is_fault(status) ? Mark::raised : Mark::plain;
  section.lines.push_back(card.gone ? absence_of(card, now)
                                    : Line{"Status", part + printable(status), "", mark});
  section.lines.push_back({card.gone ? "Last seen" : "Scanned", time_seen(card.latest())});
  return section;
}

// What the card told of another slot, or of another server, is not true of this one.
Section place_section(const Card& card, const Census& now) {
  std::vector<Sighting> here{card.latest()};
  std::copy_if(card.sightings.begin() + 1, card.sightings.end(), std::back_inserter(here),
               [&](const Sighting& seen) { return seen.shares_slot_with(card.latest()); });
  Section section{"Server"};
  add_facts(section, place_facts, here, now);
  return section;
}

}  // namespace gpucensus::analyse::rma
