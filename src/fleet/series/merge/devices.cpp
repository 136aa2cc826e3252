// The rows of /devices and /sms that a merge makes: each card once, where it was last seen.
#include <fmt/ranges.h>

#include "base/pci_address.hpp"
#include "census/status.hpp"
#include "fleet/series/merge/values.hpp"
#include "fleet/series/node_identity.hpp"

namespace gpucensus::inline fleet {
namespace {

// How much of a card a scan saw. NVML still reads one that only CUDA_VISIBLE_DEVICES hides.
enum class Sight { listed, counters, whole };

class DeviceMerge {
 public:
  DeviceMerge(Reports& reports, Census& merged)
      : reports_(reports),
        all_(reports.census),
        merged_(merged),
        values_(reports, all_.devices, merged.nodes, device::kept_values,
                {device::node, device::parent_uuid, device::pci_address, device::status,
                 device::status_detail, device::notes, device::read_time, device::cloned_uuid, device::rank}),
        is_shown_(reports.rows_of_card.size()),
        matrix_rows_(all_.sms.columns().size()) {}

  std::vector<Rows> run() && {
    std::vector<Rows> by_machine;
    Rows starts;
    for (std::size_t node = 0; node < reports_.machines.size(); ++node) {
      const Rows& rows = by_machine.emplace_back(rows_of(node));
      merged_.nodes.edit(node::first_device).set(node, starts.size());
      merged_.nodes.edit(node::device_count).set(node, rows.size());
      starts.insert(starts.end(), rows.begin(), rows.end());
    }
    merged_.devices.select(starts);
    set_aside_departed_cards();
    std::size_t out = 0;
    for (std::size_t node = 0; node < by_machine.size(); ++node) {
      const auto other_boots = last_of_other_boots(reports_, reports_.machines[node]);
      for (const std::size_t row : by_machine[node]) fill_row(out++, row, {{}, node, other_boots});
    }
    select_matrices(starts.size());
    return by_machine;
  }

 private:
  std::string_view text(ColumnId column, std::size_t row) const { return all_.devices[column].text(row); }
  std::string_view time_of(std::size_t row) const { return time_read(all_, reports_.node_of[row], row); }
  const Slot& slot_of(std::size_t row) const { return reports_.identities[row].slot; }
  const Rows& rows_of_card_in(std::size_t row) const { return reports_.rows_of_card[reports_.card_of[row]]; }
  bool share_a_place(std::size_t one, std::size_t other) const {
    return slot_of(one).node == slot_of(other).node && slot_of(one).address == slot_of(other).address;
  }
  Source source_for(std::size_t row, bool in_place = true) const {
    return {reports_.node_of[row], row, time_of(row), in_place};
  }

  Sight sight_of(std::size_t row) const {
    const std::string_view status = text(device::status, row);
    if (status != device_status::hidden && status != device_status::unchecked) return Sight::whole;
    return all_.devices[device::temperature].has(row) ? Sight::counters : Sight::listed;
  }

  // The row that a listed card's merged one starts as.
  std::size_t best_sight_of(std::size_t listed) const {
    const auto worth = [&](std::size_t row) {
      return std::pair(sight_of(row), reports_.timeline.moment(time_of(row)));
    };
    std::size_t best = listed;
    for (const std::size_t row : rows_of_card_in(listed)) {
      if (share_a_place(row, listed) && worth(row) > worth(best)) best = row;
    }
    return best;
  }

  // A scan finds GPUs on the PCI bus even if the driver fails.
  bool lists_all_gpus(std::size_t report) const {
    if (node_status::was_read(all_.nodes[node::status].text(report))) return !lacks_some_gpus(all_, report);
    return is_scanned(all_, report) && all_.nodes[node::gpu_count].has(report);
  }

  // The winner's rows, and if it could not list all GPUs, the older rows of the other slots.
  Rows listing_of(const Machine& machine) {
    Rows listed;
    std::set<std::string_view> addresses;
    for (const std::size_t report : reports_.sources_of(machine)) {
      const std::size_t first = listed.size();
      for (const std::size_t row : all_.devices_of(report)) {
        if (report == machine.winner() ||
            (slot_of(row).is_known() && !addresses.contains(slot_of(row).address)))
          listed.push_back(row);
      }
      for (const std::size_t row : std::span(listed).subspan(first)) addresses.insert(slot_of(row).address);
      if (report != machine.winner() && listed.size() > first) {
        reports_.needed.insert(report);
        std::ranges::stable_sort(listed, {},
                                 [&](std::size_t row) { return pci_order(slot_of(row).address); });
      }
      if (!lists_all_gpus(report)) continue;
      if (report != machine.winner()) reports_.needed.insert(report);
      break;
    }
    return listed;
  }

  Rows rows_of(std::size_t node) {
    const Machine& machine = reports_.machines[node];
    const Rows listed = listing_of(machine);
    Rows rows;
    std::vector<std::string> moves;
    bool gpu_has_moved = false;
    for (std::size_t index = 0; index < listed.size(); ++index) {
      const std::size_t row = listed[index], latest = rows_of_card_in(row).front();
      const bool is_gpu = !all_.is_mig_instance(row);
      if (is_gpu) gpu_has_moved = !share_a_place(row, latest);
      if (is_gpu && gpu_has_moved && reports_.node_of[row] == machine.winner())
        moves.push_back(describe_move(row, latest));
      if (gpu_has_moved) continue;
      const std::size_t best = rows.emplace_back(best_sight_of(row));
      // A scan that could not open a card could not list its instances either.
      const bool lists_instances = index + 1 < listed.size() && all_.is_mig_instance(listed[index + 1]);
      if (!is_gpu || best == row || lists_instances) continue;
      std::ranges::copy(all_.instances_of(reports_.node_of[best], best), std::back_inserter(rows));
    }
    for (const std::size_t row : rows) is_shown_[reports_.card_of[row]] = true;
    const RowRange own = all_.devices_of(machine.winner());
    const auto is_own = [&](std::size_t row) { return reports_.node_of[row] == machine.winner(); };
    if (rows.size() != own.count || !std::ranges::all_of(rows, is_own)) recount(node, rows, moves);
    return rows;
  }

  std::string describe_move(std::size_t row, std::size_t latest) const {
    return fmt::format("Its GPU at {} has since been seen in {}.", slot_of(row).address,
                       reports_.name_of(reports_.machines[slot_of(latest).node]));
  }

  void recount(std::size_t node, const Rows& rows, const std::vector<std::string>& moves) {
    Table& nodes = merged_.nodes;
    reports_.needed.insert(reports_.machines[node].winner());
    if (nodes[node::gpu_count].has(node)) {
      nodes.edit(node::gpu_count).set(node, std::ranges::count_if(rows, [&](std::size_t row) {
                                        return !all_.is_mig_instance(row);
                                      }));
    }
    if (moves.empty()) return;
    const std::string_view detail = nodes[node::status_detail].text(node);
    nodes.edit(node::status_detail)
        .set(node, fmt::format("{}{}{}", fmt::join(moves, " "), detail.empty() ? "" : " ", detail));
  }

  // A card may turn up again, and its failures with it. Those of a MIG instance stay with its GPU.
  void set_aside_departed_cards() {
    for (std::size_t card = 0; card < is_shown_.size(); ++card) {
      const Rows& rows = reports_.rows_of_card[card];
      if (is_shown_[card] || rows.empty()) continue;
      Readings readings;
      for (const std::size_t row : rows) readings.sources.push_back(source_for(row));
      values_.choose(readings);
      if (!all_.is_mig_instance(rows.front())) {
        if (values_.last_read(device::uuid)) values_.set_aside();
        note_standing_faults(readings);
        continue;
      }
      for (const ColumnId test : {device::memory_errors, device::sms_failed}) {
        const Source* const source = values_.source_of(test);
        if (!source) continue;
        const std::size_t gpu = all_.gpu_of(source->node, source->row);
        former_instances_[reports_.card_of[gpu]].emplace_back(*source).only_failures = true;
      }
    }
  }

  // What a scan must read again before a fault counts as gone. Nothing if NVML alone would show the fault.
  std::optional<ColumnId> test_behind_fault(std::size_t row) const {
    const auto broke_off = [&](const Column* column) {
      return column->gap(row) == Gap::error || column->gap(row) == Gap::timeout;
    };
    const std::string_view status = text(device::status, row), recovery = text(device::recovery_action, row);
    // A merge may have filled its gaps, but then it has kept the report as it was.
    if (!device_status::is_fault(status) || !text(device::kept_values, row).empty()) return std::nullopt;
    if (status == device_status::lost || status == device_status::unbound ||
        broke_off(&all_.devices[device::temperature]) || !text(device::nvml_errors, row).empty() ||
        (!recovery.empty() && recovery != "none"))
      return std::nullopt;
    for (const ColumnId test : {device::total_memory, device::sms_seen}) {
      if (broke_off(&all_.devices[test])) return test;
    }
    for (const Column* column : all_.devices.columns()) {
      if (column->info().has(Trait::by_measuring) && broke_off(column)) return device::sms_failed;
    }
    return std::nullopt;
  }

  // Returns the newest fault whose test the card has not passed since, or null.
  const Source* note_standing_faults(const Readings& readings) {
    const Source* newest = nullptr;
    std::set<ColumnId> tests;
    for (const Source& source : readings.sources) {
      const auto test = source.only_failures ? std::nullopt : test_behind_fault(source.row);
      if (!test || values_.last_read(*test) > reports_.timeline.moment(source.time)) continue;
      if (tests.insert(*test).second) reports_.needed.insert(source.node);
      if (!newest) newest = &source;
    }
    return newest;
  }

  void fill_row(std::size_t out, std::size_t start, Readings readings) {
    const Machine& machine = reports_.machines[readings.node];
    Table& devices = merged_.devices;
    devices.edit(device::node).set(out, reports_.name_of(machine));
    devices.edit(device::cloned_uuid)
        .set(out, std::ranges::any_of(rows_of_card_in(start),
                                      [&](std::size_t row) { return reports_.identities[row].is_cloned; }));
    if (time_of(start) != reports_.time_of(machine.winner()) && !time_of(start).empty())
      devices.edit(device::read_time).set(out, time_of(start));

    readings.sources.push_back(source_for(start));
    for (const std::size_t row : rows_of_card_in(start)) {
      if (row != start) readings.sources.push_back(source_for(row, share_a_place(row, start)));
    }
    if (const auto found = former_instances_.find(reports_.card_of[start]); found != former_instances_.end())
      readings.sources.insert(readings.sources.end(), found->second.begin(), found->second.end());
    if (readings.sources.size() == 1 && reports_.node_of[start] == machine.winner()) {
      for (Rows& rows : matrix_rows_) rows.push_back(start);
      return;
    }
    values_.choose(readings);
    values_.write(devices, out, choose_status(out, readings));
    choose_matrices(readings);
    // Which card this is was only inferred.
    if (text(device::uuid, start).empty() && devices[device::uuid].has(out) && !all_.is_mig_instance(start))
      reports_.needed.insert(reports_.node_of[start]);
  }

  KeptNames choose_status(std::size_t out, const Readings& readings) {
    const Source& first = readings.sources.front();
    const Source* source = note_standing_faults(readings);
    if (!source || device_status::is_fault(text(device::status, first.row))) source = &first;
    if (source != &first) reports_.needed.insert(first.node);
    for (const ColumnId column : {device::status, device::status_detail})
      merged_.devices.edit(column).set(out, all_.devices[column].cell(source->row));
    const std::string_view time = values_.time_of(*source, device::status);
    if (time == first.time) return {};
    return {{time, {device::status.name, device::status_detail.name}}};
  }

  // A matrix goes with the column that it follows.
  void choose_matrices(const Readings& readings) {
    auto rows = matrix_rows_.begin();
    for (const SmMatrix* matrix : matrices_) {
      const auto causes = matrix->info().traits.causes();
      const Source* source = causes.empty() ? nullptr : values_.source_of(causes.front());
      const bool is_void = !source && !causes.empty() && values_.last_read(causes.front());
      for (const Source& other : readings.sources) {
        if (!source && !is_void && !other.only_failures && matrix->has(other.row)) source = &other;
      }
      const std::size_t start = readings.sources.front().row;
      (rows++)->push_back(source ? source->row : matrix->has(start) ? all_.devices.rows() : start);
    }
  }

  void select_matrices(std::size_t count) {
    merged_.sms = SmTable(TableKind::sms, count);
    auto rows = matrix_rows_.begin();
    for (const SmMatrix* matrix : matrices_) {
      SmMatrix chosen = *matrix;
      // One more row, which is a gap.
      chosen.resize(all_.devices.rows() + 1);
      chosen.select(*rows++);
      merged_.sms.put(std::move(chosen));
    }
  }

  Reports& reports_;
  const Census& all_;
  Census& merged_;
  ValueChoice values_;
  // By card.
  std::vector<bool> is_shown_;
  std::map<std::size_t, std::vector<Source>> former_instances_;
  // For each matrix, the row that each merged row takes.
  std::vector<Rows> matrix_rows_;
  std::vector<const SmMatrix*> matrices_ = all_.sms.columns();
};

}  // namespace

std::vector<Rows> merge_devices(Reports& reports, Census& merged) {
  return DeviceMerge(reports, merged).run();
}

}  // namespace gpucensus::fleet
