#include "present/report/report.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "embedded/report_page.hpp"
#include "embedded/report_script.hpp"
#include "embedded/report_style.hpp"
#include "fleet/fabric/fabric.hpp"
#include "present/report/data_blocks.hpp"
#include "present/report/fabric_data.hpp"
#include "present/report/headline.hpp"
#include "present/report/html.hpp"
#include "present/report/node_blocks.hpp"
#include "present/report/page_data.hpp"
#include "present/report/sheet_blocks.hpp"
#include "present/report/sm_blocks.hpp"
#include "present/terminal/audit_format.hpp"
#include "present/terminal/summary.hpp"

namespace gpucensus::present {
namespace {

constexpr std::size_t longest_plain_text = 50'000;

// For mail programs' previews, which run no script.
std::string plain_summary(const ReportContent& content, const Roster& roster) {
  const std::string findings = present::format_findings(content.audit, Style{});
  const std::string summary = format_summary(content.census, select_rows(content.census), Style{});
  return fmt::format(
      "<h1>{}</h1>\n<pre>{}\n{}\n\n{}\n{}</pre>", html_text(make_headline(content.audit, roster).text),
      html_text(present::format_totals(content.audit)), html_text(present::format_coverage(content.audit)),
      html_text(shorten(findings, longest_plain_text)), html_text(shorten(summary, longest_plain_text)));
}

void write_data(const ReportContent& content, const Roster& roster, std::ostream& out) {
  const Census& census = content.census;
  const NodeBlockPacker packer(census, content.audit);
  const rma::SheetMaker maker(census, content.audit);
  DataBlocks blocks;
  blocks.add("census", [&] { return page_data(content, roster); });
  if (Fabric::is_in(census)) blocks.add("fabric", [&] { return pack_fabric(census, content.audit); });
  blocks.add_by_rows("layouts", census.sms.rows(), sm_block_rows, [&](RowRange devices) {
    return pack_sm_block(census.sms, sm_layout_matrices, devices);
  });
  blocks.add_by_rows(
      "figures", census.sms.rows(), sm_block_rows,
      [&](RowRange devices) { return pack_sm_block(census.sms, sm_figure_matrices, devices); },
      Content::noise);
  blocks.add_by_rows("nodes", census.nodes.rows(), node_block_rows,
                     [&](RowRange nodes) { return packer.pack(nodes); });
  blocks.add_by_rows("sheets", roster.card_of.size(), sheet_block_rows, [&](RowRange devices) {
    return pack_sheet_block(maker, std::span(roster.card_of).subspan(devices.first, devices.count));
  });
  blocks.write(out);
}

}  // namespace

bool report_reads_earlier(TableKind table, const ColumnInfo& column) {
  return diff_reads(table, column) || rma::reads_earlier(table, column);
}

bool looks_like_our_page(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != text.npos; };
  return text.starts_with("<!doctype html>") && text.ends_with("</script>\n  </body>\n</html>\n") &&
         has("<title>GPU census</title>") && has(R"(<script type="application/octet-stream" id="census">)");
}

void write_report(const ReportContent& content, std::ostream& out) {
  const Roster roster(content);
  std::string_view rest = embedded::report_page();
  const auto copy_up_to = [&](std::string_view marker) -> std::ostream& {
    const std::size_t at = rest.find(marker);
    out << rest.substr(0, at);
    rest = rest.substr(at).substr(marker.size());
    return out;
  };
  copy_up_to("<!--style-->") << "<style>\n" << embedded::report_style() << "</style>";
  copy_up_to("<!--summary-->") << plain_summary(content, roster);
  write_data(content, roster, copy_up_to("<!--data-->"));
  copy_up_to("<!--script-->") << "<script type=\"module\">\n"
                              << embedded::report_script() << "</script>" << rest;
}

}  // namespace gpucensus::present
