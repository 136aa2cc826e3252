#include "collect/import/node_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/pci_address.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "census/status.hpp"
#include "collect/host/kernel_log.hpp"
#include "collect/import/bug_report.hpp"
#include "collect/import/plain_text.hpp"
#include "collect/import/report_time.hpp"
#include "collect/import/values.hpp"
#include "collect/import/xml_row.hpp"

namespace gpucensus::collect {
namespace {

constexpr std::string_view opening_tag = "<nvidia_smi_log",
                           no_handle = "Unable to determine the device handle for ",
                           inforom_warning = "WARNING: infoROM is corrupted";
constexpr const char* cut_short = "The XML is cut short: nvidia-smi was stopped, or the copy is incomplete.";
constexpr const char* several_reports =
    "The output holds several reports. Give each a file of its own, or keep the 'node: ' that clush and pdsh "
    "put before each line.";
constexpr std::size_t longest_quote = 200, absent = std::string_view::npos;

// What nvidia-smi prints in place of its report. The first that matches counts.
struct OwnError {
  std::string_view start, status, advice;
  // Without a driver, a machine that has no GPU says the same.
  bool may_have_no_gpu = false;
};
constexpr std::string_view run_with_access = "Run it as a user who may open the GPUs.",
                           read_dmesg = "Check nvidia-smi and dmesg.";
constexpr std::array own_errors{
    OwnError{"Failed to initialize NVML: Driver/library version mismatch", node_status::driver_error,
             "Reboot, or reload the kernel module."},
    OwnError{"Failed to initialize NVML: Insufficient Permissions", node_status::unchecked, run_with_access},
    OwnError{"Failed to initialize NVML: GPU access blocked", node_status::unchecked, run_with_access},
    OwnError{"Failed to initialize NVML: Driver Not Loaded", node_status::driver_error, read_dmesg, true},
    OwnError{"Failed to initialize NVML", node_status::driver_error, read_dmesg},
    OwnError{"NVIDIA-SMI has failed because you are not", node_status::unchecked, run_with_access},
    OwnError{"NVIDIA-SMI has failed", node_status::driver_error, "Try modprobe nvidia, and read dmesg.",
             true},
    OwnError{"NVIDIA-SMI couldn't find", node_status::unchecked, "Install the driver's NVML library."},
    OwnError{no_handle, node_status::driver_error,
             "The node's other GPUs were not read. Check nvidia-smi and dmesg."},
    OwnError{"Unable to determine the number of GPUs", node_status::driver_error, read_dmesg},
    OwnError{"No devices were found", node_status::driver_error,
             "Unless it ran inside a job that has no GPU, look for RmInitAdapter or Xid lines in dmesg."}};

// Several times as fast as string_view::find on XML, where every first letter is common.
std::size_t locate(std::string_view text, std::string_view wanted, std::size_t from = 0) {
  if (from >= text.size()) return absent;
  const void* const found = memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  return found ? static_cast<std::size_t>(static_cast<const char*>(found) - text.data()) : absent;
}

std::string_view line_from(std::string_view text, std::size_t start) {
  const std::string_view rest = text.substr(start, longest_quote);
  return trim(rest.substr(0, rest.find_first_of("\r\n")));
}

std::vector<std::string> lines_with(std::string_view text, std::string_view start) {
  std::vector<std::string> lines;
  for (std::size_t at = locate(text, start); at != absent && lines.size() < max_devices_of_node;
       at = locate(text, start, at + 1))
    lines.emplace_back(line_from(text, at));
  return lines;
}

// Drivers write "GPU 0000:3B:00.0", "GPU0000:3B:00.0" and "GPU2: 0000:3B:00.0".
std::string pci_address_in(const std::string& line) {
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == ' ') continue;
    if (const auto address = PciAddress::leading(std::string_view(line).substr(at))) return address->text();
  }
  return "";
}

// Users name their own processes, and nvidia-smi copies the names unescaped: one could break the XML, or
// pass for an error message.
void blank_process_names(std::string& text) {
  constexpr std::string_view opening = "<process_name>", closing = "</process_name>";
  for (std::size_t at = locate(text, opening); at != absent; at = locate(text, opening, at)) {
    at += opening.size();
    const std::size_t end = std::min(locate(text, closing, at), text.size());
    text.replace(at, end - at, end - at, ' ');
  }
  constexpr std::string_view label = "\n            Name   ";
  for (std::size_t at = locate(text, label); at != absent; at = locate(text, label, at)) {
    const std::size_t end = std::min(text.find('\n', ++at), text.size());
    text.replace(at, end - at, end - at, ' ');
  }
}

struct NodeReport {
  Record node;
  std::vector<DeviceRecord> devices;
  bool is_foreign = false;
  std::string timestamp;
};

NodeReport without_devices(std::string_view status, const std::string& detail) {
  const Gap gap = status == node_status::driver_error ? Gap::error : Gap::skipped;
  return {{{node::status, status}, {node::status_detail, detail}, {node::gpu_count, gap}}, {}};
}

NodeReport unreadable(const std::string& why) { return without_devices(node_status::unchecked, why); }

NodeReport foreign(const std::string& why) { return {unreadable(why).node, {}, true}; }

NodeReport read_log(pugi::xml_node log) {
  NodeReport report{read_node_row(log), {}};
  std::size_t gpus = 0;
  for (const pugi::xml_node gpu : log.children("gpu")) {
    ++gpus;
    const std::size_t parent = report.devices.size();
    report.devices.push_back({read_gpu_row(gpu)});
    for (const pugi::xml_node instance : gpu.child("mig_devices").children("mig_device")) {
      // Without its GPU's UUID, an instance would pass for a GPU.
      if (!cell_of(report.devices[parent].values, device::uuid).present() ||
          report.devices.size() > max_devices_of_node)
        break;
      report.devices.push_back({read_instance_row(instance, report.devices[parent].values)});
    }
    if (report.devices.size() > max_devices_of_node)
      return unreadable(
          fmt::format("The output lists more than the limit of {} devices.", max_devices_of_node));
  }
  const std::int64_t attached = whole_number(log.child_value("attached_gpus")).value_or(-1);
  report.node[node::status] = gpus > 0        ? node_status::ok
                              : attached == 0 ? node_status::no_gpus
                                              : node_status::unchecked;
  report.node[node::status_detail] = "";
  if (attached > static_cast<std::int64_t>(gpus) || (gpus == 0 && attached != 0)) {
    report.node[node::status_detail] =
        attached < 0 ? "The output lists no GPU."
                     : fmt::format("nvidia-smi counts {}, but its output has {}.",
                                   counted(static_cast<std::size_t>(attached), "GPU"), gpus);
  }
  report.timestamp = log.child_value("timestamp");
  return report;
}

// Parsing from the root element on leaves out a banner, and the DOCTYPE with any entity in it.
NodeReport read_xml(std::string& text, std::size_t begin) {
  if (locate(text, opening_tag, begin + 1) != absent) return unreadable(several_reports);
  const std::size_t end = text.rfind(closing_tag);
  if (end == absent || end < begin) return unreadable(cut_short);
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data() + begin, end + closing_tag.size() - begin,
                           pugi::parse_default | pugi::parse_trim_pcdata, pugi::encoding_utf8);
  if (parsed) return read_log(document.document_element());
  const std::string_view before =
      std::string_view(text).substr(0, begin + static_cast<std::size_t>(parsed.offset));
  return unreadable(fmt::format("The XML is damaged at line {}: {}.",
                                std::count(before.begin(), before.end(), '\n') + 1, parsed.description()));
}

NodeReport read_plain_text(std::string_view text, std::size_t begin) {
  // A bug report goes on with other queries.
  if (!is_bug_report(text) && lines_with(text, "Attached GPUs").size() > 1)
    return unreadable(several_reports);
  const std::string own = with_plain_spaces(text.substr(begin, max_output_bytes));
  pugi::xml_document document;
  const pugi::xml_node log = document.append_child("nvidia_smi_log");
  const bool is_whole = plain_text_to_xml(own, log);
  if (!log.child("gpu").empty() && log.child("gpu").first_child().empty() &&
      locate(own, "Product Name") != absent)
    return foreign("The text has lost its indentation. Save it as nvidia-smi printed it.");
  NodeReport report = read_log(log);
  if (!is_whole && cell_of(report.node, node::status_detail).text().empty())
    report.node[node::status_detail] = "The text lacks the end of its last GPU.";
  return report;
}

std::optional<NodeReport> read_own_error(std::string_view text) {
  for (const OwnError& error : own_errors) {
    const std::size_t at = locate(text, error.start);
    if (at == absent) continue;
    NodeReport report = without_devices(
        error.status,
        fmt::format("nvidia-smi said \"{}\". {}", printable(line_from(text, at)), error.advice));
    if (error.may_have_no_gpu) report.node[node::gpu_count] = Gap::skipped;
    return report;
  }
  return std::nullopt;
}

NodeReport read_other_text(std::string_view text) {
  text = trim(text);
  if (text.empty()) return unreadable("The output is empty: the node did not answer, or nvidia-smi hung.");
  if (is_bug_report(text)) return unreadable("The bug report has no output of nvidia-smi.");
  if (locate(text, "| NVIDIA-SMI ") != absent)
    return foreign(
        "The output is nvidia-smi's summary. Add -q: import reads 'nvidia-smi -q' and 'nvidia-smi -q -x'.");
  if (text.find('\0') != absent)
    return foreign("The output is compressed, or not UTF-8 text. Unpack it, or save it as UTF-8.");
  constexpr std::string_view declaration = "<?xml";
  if (const std::size_t start = locate(text, declaration);
      declaration.starts_with(text) || (start != absent && text.size() - start < longest_quote))
    return unreadable(cut_short);
  return foreign(fmt::format("The output is not that of 'nvidia-smi -q'. It ends with \"{}\".",
                             printable(line_from(text, text.rfind('\n') + 1))));
}

NodeReport read_report(std::string& text) {
  const std::size_t xml = locate(text, opening_tag),
                    plain = xml == absent ? locate(text, plain_heading) : absent;
  NodeReport report = xml != absent     ? read_xml(text, xml)
                      : plain != absent ? read_plain_text(text, plain)
                                        : read_other_text(text);
  if (!report.devices.empty()) return report;
  return read_own_error(text).value_or(std::move(report));
}

Record* row_at(NodeReport& report, const std::string& address) {
  for (DeviceRecord& device : report.devices) {
    if (!address.empty() && cell_of(device.values, device::pci_address).text() == address)
      return &device.values;
  }
  return nullptr;
}

// nvidia-smi names a GPU that it cannot open in a line of text, beside the XML or in its place.
void add_unopened_gpus(NodeReport& report, std::string_view text) {
  for (const std::string& line : lines_with(text, no_handle)) {
    const std::string address = pci_address_in(line);
    const Refusal* const refusal = find_refusal(trim(std::string_view(line).substr(line.rfind(':') + 1)));
    const bool withheld = refusal && refusal->gap == Gap::no_permission;
    Record row = bare_device_row(
        withheld ? device_status::hidden : device_status::lost,
        fmt::format("nvidia-smi said \"{}\". {}", printable(line), withheld ? run_with_access : lost_advice));
    row[device::pci_address] = address.empty() ? Cell(Gap::error) : address;
    if (Record* const listed = row_at(report, address))
      overlay(*listed, row);
    else
      report.devices.push_back({std::move(row)});
  }
}

}  // namespace

bool begins_output(std::string_view line) {
  return line.starts_with("<?xml") || line.starts_with(opening_tag) || line.starts_with(plain_heading) ||
         std::any_of(own_errors.begin(), own_errors.end(),
                     [&](const OwnError& error) { return line.starts_with(error.start); });
}

NodeReading read_node_output(NodeOutput output) {
  blank_process_names(output.text);
  NodeReport report = read_report(output.text);
  add_unopened_gpus(report, output.text);
  for (const std::string& line : lines_with(output.text, inforom_warning)) {
    if (Record* const row = row_at(report, pci_address_in(line))) (*row)[device::inforom_corrupt] = 1;
  }
  report.node[node::name] = printable(output.node);
  report.node[node::duplicate_name] = 0;
  const bool has_log = is_bug_report(output.text);
  const ReportTime read = time_of_report(report.timestamp.c_str(), output.saved,
                                         has_log ? zone_of_bug_report(output.text) : std::nullopt);
  report.node[node::scan_time] = format_utc(read.time);
  std::map<TableKind, NodeRows> tables;
  if (has_log) {
    // A report does not give the boot's id, and its Xids must not be put down to another's.
    report.node[node::boot_id] = printable(fmt::format("{} at {}", output.node, format_utc(read.time)));
    const host::LogClock clock{read.time + std::chrono::days(2), read.zone.value_or(std::chrono::minutes(0))};
    tables[TableKind::xids] =
        host::claim_xids(host::parse_kernel_log(output.text, "the bug report", {.clock = clock}), true,
                         report.node, report.devices);
  }
  return {make_node_census(std::move(report.node), std::move(report.devices), tables), report.is_foreign};
}

}  // namespace gpucensus::collect
