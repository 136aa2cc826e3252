#include "present/report/sign_off.hpp"

#include <fmt/ranges.h>
#include <map>
#include <set>
#include "analyse/audit/reference.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "embedded/sign_off_style.hpp"
#include "present/report/html.hpp"
#include "present/report/load_chart.hpp"
#include "present/terminal/acceptance_format.hpp"

namespace gpucensus::present {
namespace {

std::string safe(std::string_view text) { return html_text(printable(text)); }

std::string row_of(const std::vector<std::string>& cells, std::string_view tag = "td") {
  std::string row = "<tr>";
  for (const std::string& cell : cells) row += fmt::format("<{0}>{1}</{0}>", tag, cell);
  return row + "</tr>\n";
}

std::string badge_of(audit::Decision decision) {
  return fmt::format(R"(<span class="badge {}">{}</span>)",
                     std::array{"ok", "fail", "warn"}.at(static_cast<std::size_t>(decision)),
                     name_of(decision));
}

// As web/node_tables.js draws it.
std::string chart_html(const LoadChart& chart) {
  if (chart.panels.empty()) return "";
  std::string html = R"(<div class="load-chart">)";
  for (const auto& [title, range, lines] : chart.panels) {
    html += fmt::format(
        R"(<div><strong>{0}</strong><p>{1}</p><svg role="img" aria-label="{0} over time" viewBox="{2}">)",
        safe(title), safe(range), LoadChart::view_box);
    for (const std::string& points : lines) html += fmt::format(R"(<polyline points="{}"/>)", points);
    html += "</svg></div>";
  }
  html += fmt::format("<p>{}", chart.period);
  for (const std::string& address : chart.addresses) html += fmt::format("<span>{}</span>", safe(address));
  return html + "</p></div>";
}

class SignOffWriter {
 public:
  SignOffWriter(const SignOff& content, std::ostream& out)
      : content_(content), census_(content.census), fleet_(census_, content.options), out_(out) {}

  void write() {
    out_ << fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,"><title>Acceptance sign-off</title><style>{}</style></head><body>
<p class="muted">Acceptance sign-off</p><h1>{}</h1>
)",
                        embedded::sign_off_style(), format_decisions(content_.acceptance));
    write_decisions();
    write_order();
    write_tests();
    write_findings("Defects, for the vendor", content_.acceptance.defects, "None was found.");
    std::vector<const audit::Finding*> fixed, waived;
    for (const audit::Finding& finding : content_.audit.cleared) fixed.push_back(&finding);
    for (const audit::Finding& finding : content_.audit.findings) {
      if (finding.waived) waived.push_back(&finding);
    }
    if (content_.audit.lessons) write_findings("Fixed since the earlier round", fixed, "Nothing.");
    if (!waived.empty()) write_findings("Allowed by the buyer", waived, "");
    out_
        << R"(<div class="blanks"><span>For the buyer</span><span>For the vendor</span><span>Date</span></div>
<h2>Each node</h2><p class="muted">After a figure stands the least that is accepted of it. Bandwidths are in GB/s, and tensor rates in TFLOP/s.</p>
)";
    write_nodes();
    out_ << "</body></html>\n";
  }

 private:
  void write_decisions() {
    std::map<audit::Decision, std::vector<std::string>> names;
    for (const audit::NodeDecision& node : content_.acceptance.nodes)
      names[node.decision].push_back(node.name);
    for (const auto& [decision, nodes] : names)
      out_ << fmt::format("<p class=\"decision\">{}<span>{}</span></p>\n", badge_of(decision),
                          safe(fold_hostlist(nodes)));
  }

  void write_order() {
    out_ << "<h2>What was ordered</h2>\n";
    if (const auto& spec = content_.options.spec) {
      out_ << fmt::format("<p>{}</p><pre>", safe(spec->source));
      for (const std::string_view line : split(spec->text, '\n')) {
        if (!trim(line).empty() && !trim(line).starts_with('#'))
          out_ << safe(line.substr(0, line.find('\r'))) << '\n';
      }
      out_ << "</pre>\n";
    } else {
      out_ << "<p>No order was given, so each card was held against the figures of its model.</p>\n";
    }
    out_ << "<h2>What was found</h2>\n";
    for (const Kind& kind : fleet_.kinds)
      out_ << fmt::format("<p>{} with {}: {}</p>\n", counted(kind.nodes.size(), "node"),
                          safe(fleet_.describe_kind(kind)), safe(fleet_.hostlist(kind.nodes)));
  }

  std::string describe_test(std::size_t row) const {
    if (!census_[device::sms_failed].has(row)) return "not tested";
    const auto done = census_[device::load_seconds_done].number(row),
               asked = census_[device::load_seconds].number(row);
    const std::string_view brief = "memory, each SM, tensor cores and host link";
    if (!done) return fmt::format("{}, with no burn-in", brief);
    return fmt::format("{}; then a burn-in of {:g} s{}, with seed {}", brief, *done,
                       done < asked ? fmt::format(", stopped short of {:g} s", asked.value_or(0)) : "",
                       census_[device::load_seed].cell(row).to_string());
  }

  void write_tests() {
    out_ << "<h2>What was tested</h2><table>\n";
    const auto line = [&](std::string_view term, const std::string& text) {
      out_ << fmt::format(R"(<tr><th class="whole">{}</th><td>{}</td></tr>)", term, safe(text)) << '\n';
    };
    std::map<std::string, std::size_t> tests;
    std::set<std::string_view> times;
    for (const std::size_t node : fleet_.all_nodes()) {
      for (const std::size_t row : fleet_.gpus_of[node]) ++tests[describe_test(row)];
      if (!fleet_.gpus_of[node].empty()) times.insert(census_[node::scan_time].text(node).substr(0, 16));
    }
    if (!times.empty()) {
      std::string begun(*times.begin());
      if (times.size() > 1) begun += fmt::format(" to {}", *times.rbegin());
      std::ranges::replace(begun, 'T', ' ');
      line("Begun", begun + " UTC");
    }
    for (const auto& [what, gpus] : tests) line(counted(gpus, "GPU"), what);
    for (const auto& [column, noun] :
         {std::pair(link::bandwidth, "Between GPUs"), {transfer::bandwidth, "Between nodes"}}) {
      const auto transfers = std::ranges::count(census_[column].gaps(), Gap::present);
      line(noun, transfers == 0 ? "not tested" : counted(transfers, "checked transfer"));
    }
    std::map<std::string_view, std::vector<std::string_view>> gaps;
    for (const auto* list : {&content_.audit.skipped, &content_.audit.partly_skipped}) {
      for (const audit::Skipped& skipped : *list) {
        if (skipped.lack == audit::Lack::access ||
            (skipped.lack == audit::Lack::request && !skipped.device_rows.empty()))
          gaps[skipped.reason].push_back(skipped.rule);
      }
    }
    for (const auto& [reason, rules] : gaps)
      line("Not checked", shorten(fmt::format("{} ({})", reason, fmt::join(rules, ", ")), 300));
    line("Census", fmt::format("{}, judged by gpucensus {}", content_.file, tool_version()));
    line("SHA-256", content_.sha256);
    out_ << "</table>\n";
  }

  // Our remedies are for the admin, and stay off it.
  void write_findings(std::string_view title, const std::vector<const audit::Finding*>& findings,
                      std::string_view if_none) {
    out_ << fmt::format("<h2>{}</h2>\n", title);
    if (findings.empty()) {
      out_ << fmt::format("<p>{}</p>\n", if_none);
      return;
    }
    constexpr std::size_t most_serials = 8;
    out_ << R"(<table class="findings"><thead>)" << row_of({"Where", "Serials", "Test", "What"}, "th")
         << "</thead>";
    for (const audit::Finding* finding : findings) {
      std::vector<std::string_view> serials;
      std::set<std::string_view> seen{""};
      for (const std::size_t row : finding->device_rows) {
        // A MIG instance has no serial of its own.
        const std::string_view serial = census_[device::serial].text(fleet_.gpu_of[row]);
        if (seen.insert(serial).second) serials.push_back(serial);
      }
      out_ << row_of({safe(finding->place),
                      serials.size() > most_serials
                          ? fmt::format("{}, listed below", counted(serials.size(), "card"))
                          : safe(fmt::to_string(fmt::join(serials, " "))),
                      safe(finding->rule), safe(finding->message)});
    }
    out_ << "</table>\n";
  }

  std::string figure_of(std::size_t row, ColumnId column) const {
    const auto value = census_[column].number(row);
    if (!value) return "–";
    const auto reference = audit::reference_of(fleet_, row, column);
    if (!reference) return fmt::format("{:.0f}", *value);
    return fmt::format(R"(<span{}>{:.0f}</span> <span class="muted">/ {:.0f}</span>)",
                       *value < reference->least ? R"( class="low")" : "", *value, reference->least);
  }

  std::string_view serial_of(const audit::NodeDecision& node) const {
    return node.row == none ? "" : census_[node::system_serial].text(node.row);
  }

  // Nodes of which nothing is known but the reason share an entry.
  void write_nodes() {
    std::map<std::pair<audit::Decision, std::vector<std::string>>, std::vector<std::string>> unknown;
    for (const audit::NodeDecision& node : content_.acceptance.nodes) {
      if (serial_of(node).empty() && (node.row == none || fleet_.gpus_of[node.row].empty())) {
        unknown[{node.decision, node.reasons}].push_back(node.name);
      } else {
        write_node(node);
      }
    }
    for (const auto& [verdict, names] : unknown) {
      audit::NodeDecision all;
      all.name = fold_hostlist(names);
      all.row = none;
      std::tie(all.decision, all.reasons) = verdict;
      write_node(all);
    }
  }

  void write_node(const audit::NodeDecision& node) {
    out_ << fmt::format(R"(<section><h3>{} {} <span class="muted">{}</span></h3>)", safe(node.name),
                        badge_of(node.decision), safe(serial_of(node)));
    for (const std::string& reason : node.reasons) out_ << fmt::format("<p>{}</p>\n", safe(reason));
    if (node.row != none && !fleet_.gpus_of[node.row].empty()) {
      out_ << R"(<div class="scroller"><table class="figures">)"
           << row_of({"Slot", "Serial", "Model", "Memory", "From host", "Tensor", "Sustained", "PCIe",
                      "Limit", "Hottest"},
                     "th");
      for (const std::size_t row : fleet_.gpus_of[node.row]) {
        const auto with = [&](ColumnId column, std::string_view before, std::string_view after) {
          const auto value = census_[column].number(row);
          return value ? fmt::format("{}{:g}{}", before, *value, after) : "";
        };
        const std::string_view own = census_[device::serial].text(row);
        out_ << row_of(
            {safe(census_[device::pci_address].text(row)),
             safe(own.empty() ? census_[device::uuid].text(row) : own), safe(fleet_.models.label(row)),
             figure_of(row, device::read_bandwidth), figure_of(row, device::host_to_device_bandwidth),
             figure_of(row, census_[device::tensor_fp16_rate].has(row) ? device::tensor_fp16_rate
                                                                       : device::tensor_bf16_rate),
             figure_of(row, device::sustained_tensor_rate),
             with(device::pcie_generation_under_load, "Gen", "") +
                 with(device::pcie_width_under_load, " x", ""),
             with(device::power_limit_enforced, "", " W"), with(device::temperature_under_load, "", " °C")});
      }
      out_ << "</table></div>" << chart_html(make_load_chart(census_, node.row));
    }
    out_ << "</section>\n";
  }

  const SignOff& content_;
  const Census& census_;
  const audit::Evidence fleet_;
  std::ostream& out_;
};

}  // namespace

void write_sign_off(const SignOff& content, std::ostream& out) { SignOffWriter(content, out).write(); }

}  // namespace gpucensus::present
